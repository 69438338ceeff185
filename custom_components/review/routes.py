"""The server's addresses, all under its secret."""

import logging
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from flask import Blueprint, Flask, Response, request, send_file
from werkzeug.exceptions import HTTPException

from custom_components.common.errors import InputError, OutputError, describe
from custom_components.reports.page import SHARED_ASSETS, render_page
from custom_components.review.guard import guard, page_policy
from custom_components.review.open_case import ConflictError
from custom_components.review.session import ReviewSession, UnknownError

logger = logging.getLogger(__name__)
_OWN_ASSETS = sorted(Path(__file__).with_name("assets").iterdir(), key=lambda path: (path.stem == "start", path))
_LARGEST_REQUEST_BYTES = 2**20
_STATUS = {ConflictError: 409, UnknownError: 404, OutputError: 507}


def make_app(session: ReviewSession, secret: str) -> Flask:
    """Give the application for one review."""
    app, routes = Flask(__name__, static_folder=None), Blueprint("review", __name__, url_prefix=f"/{secret}")
    app.config["MAX_CONTENT_LENGTH"] = _LARGEST_REQUEST_BYTES
    app.json.sort_keys = False  # type: ignore[attr-defined]
    guard(app, secret)

    @routes.get("/")
    def page() -> Response:
        nonce = secrets.token_urlsafe()
        html = render_page("Cardiac MR review", session.catalogue.content(), (*SHARED_ASSETS, *_OWN_ASSETS), nonce)
        return Response(html, headers={"Content-Security-Policy": page_policy(nonce)})

    @routes.post("/locate")
    def locate() -> dict[str, Any]:
        session.locate(_case(), Path(str(_body().get("place"))).expanduser())
        return {}

    views: dict[str, Callable[[], Response | dict[str, Any]]] = {
        "cohort": session.catalogue.content,
        "case": lambda: session.case(_case()),
        "pulse": lambda: session.pulse(_case()),
        "layer": lambda: session.layer(_case(), request.args["name"]),
        "sheet": lambda: Response(session.sheet(_case(), request.args.get("slice", -1, int)), mimetype="image/jpeg"),
        "picture": lambda: send_file(
            session.picture(_case(), request.args["name"]), download_name=request.args["name"]
        ),
        "file": lambda: send_file(session.cohort_file(request.args["name"])),
    }
    for name, view in views.items():
        routes.add_url_rule(f"/{name}", name, view)
    routes.add_url_rule("/act", "act", lambda: session.act(_case(), _body()), methods=["POST"])
    app.register_blueprint(routes)
    app.register_error_handler(Exception, _refusal)
    return app


def _case() -> str:
    return unquote(request.args["case"], errors="surrogateescape")


def _body() -> dict[str, Any]:
    if not isinstance(body := request.get_json(), dict):
        raise InputError("The request is no JSON object.")
    return body


def _refusal(error: Exception) -> tuple[dict[str, Any], int]:
    if isinstance(error, HTTPException):
        return {"error": error.description}, error.code or 400
    if not isinstance(error, InputError):
        logger.error("A request failed.", exc_info=error)
    return {"error": describe(error)}, _STATUS.get(type(error), 400 if isinstance(error, InputError) else 500)
