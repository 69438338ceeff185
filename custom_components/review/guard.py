"""Who may speak to the server: this machine's browser, on the server's own page, with the secret."""

import re
import secrets

from flask import Flask, Response, abort, request

# Any port, since an SSH tunnel may use another at its near end.
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?", re.IGNORECASE)
_WRONG_ADDRESS = (
    "This address is not that of the running review, which gets a new one each time it starts. Open the whole address "
    "that cardiac-mr review printed. What you saved before is kept."
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def guard(app: Flask, secret: str) -> None:
    """Refuse every other request, whatever its path."""

    @app.before_request
    def refuse_strangers() -> None:
        host = request.headers.get("Host", "")
        given = request.path.split("/")[1].encode(errors="replace")
        # Another site's page can reach this port under a name of its own, or send to it from its own origin.
        is_own = _LOOPBACK.fullmatch(host) and request.headers.get("Origin", f"http://{host}") == f"http://{host}"
        if not (is_own and secrets.compare_digest(given, secret.encode())):
            abort(403, _WRONG_ADDRESS)

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Content-Security-Policy", "default-src 'none'; img-src 'self'")
        return response


def page_policy(nonce: str) -> str:
    """Give the policy that lets a page run its own script, and reach nothing but this server."""
    return (
        f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'unsafe-inline'; img-src 'self' data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
