"""Starting and stopping a review."""

import os
import secrets
import signal
import socket
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from werkzeug.serving import WSGIRequestHandler, make_server

from custom_components.common.errors import InputError
from custom_components.common.settings import as_bool
from custom_components.review.routes import make_app
from custom_components.review.session import ReviewSession

_LOOPBACK = "127.0.0.1"


def review(
    output_dir: Path, images: Path | None = None, port: int = 0, browser: object = True, overlay: Sequence[str] = ()
) -> None:
    """Serve the review of an output folder until Ctrl+C. The command's help describes the arguments."""
    opens, session = as_bool(browser, "browser") and _has_display(), ReviewSession(output_dir, overlay)
    if images is not None:
        session.locator.search(images)
    if threading.current_thread() is threading.main_thread():
        for name in ("SIGTERM", "SIGHUP"):
            if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
                signal.signal(getattr(signal, name), signal.default_int_handler)
    with serving(session, port) as address, _redirect_file(address) as door, suppress(KeyboardInterrupt):
        print(f"Review {session.folder.path} at {address}\nCtrl+C stops the server.", flush=True)
        if opens:
            threading.Thread(target=webbrowser.open, args=[door], daemon=True).start()
        # Without a limit, Windows would not end the wait on Ctrl+C.
        while not threading.Event().wait(1):
            pass


@contextmanager
def serving(session: ReviewSession, port: int = 0) -> Iterator[str]:
    """Serve in the background, and give the address. On leaving, the tables are up to date."""
    secret = secrets.token_urlsafe(24)
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except (OSError, OverflowError, TypeError) as error:
        raise InputError(f"Cannot listen on port {port}: {error}. Choose another, or leave it out.") from error
    with listener:
        app = make_app(session, secret)
        server = make_server(_LOOPBACK, port, app, threaded=True, request_handler=_Quiet, fd=listener.fileno())
        session.catalogue.content()
        # An earlier review may have been killed between a change and its tables.
        if session.tables.are_older_than(session.folder.case(name).path for name in session.folder.names()):
            session.tables.changed()
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        with session.tables.watching():
            try:
                yield f"http://{_LOOPBACK}:{listener.getsockname()[1]}/{secret}/"
            finally:
                server.shutdown()


@contextmanager
def _redirect_file(address: str) -> Iterator[str]:
    """Give the address of a private file that leads to the page. Other accounts can read a browser's command line."""
    with tempfile.TemporaryDirectory(prefix="cardiac-mr-") as folder:
        path = Path(folder, "review.html")
        path.write_text(
            f'<!doctype html><meta http-equiv="refresh" content="0;url={address}"><a href="{address}">Open</a>'
        )
        yield path.as_uri()


class _Quiet(WSGIRequestHandler):
    """A line for each request would put the secret and the cases' names in a log."""

    disable_nagle_algorithm = True

    def log(self, type: str, message: str, *args: object) -> None:
        pass


def _has_display() -> bool:
    """Without one, Python would start a text browser in the terminal."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
