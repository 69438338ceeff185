"""The server's addresses, all under its secret."""

import html
import logging
import os
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

from flask import Blueprint, Flask, Response, request, send_file
from werkzeug.exceptions import HTTPException

from custom_components.common.errors import InputError, OutputError, describe
from custom_components.reports.page import SHARED_ASSETS, render_page
from custom_components.review.guard import guard, page_policy
from custom_components.review.open_case import ConflictError
from custom_components.review.session import ReviewSession, UnknownError, name_from

logger = logging.getLogger(__name__)
_OWN_ASSETS = sorted(Path(__file__).with_name("assets").iterdir(), key=lambda path: (path.stem == "start", path))
_LARGEST_REQUEST_BYTES = 2**20
_STATUS = {ConflictError: 409, UnknownError: 404, OutputError: 507}
_UNFORESEEN = "Something went wrong in the review, and that was not done. Its terminal has the details."
_REFUSAL_PAGE = "<!doctype html><title>Cardiac MR review</title><h1>Cardiac MR review</h1><p>{}</p>"


def make_app(session: ReviewSession, secret: str) -> Flask:
    """Give the application for one review."""
    app, routes = Flask(__name__, static_folder=None), Blueprint("review", __name__, url_prefix=f"/{secret}")
    app.config["MAX_CONTENT_LENGTH"] = _LARGEST_REQUEST_BYTES
    app.json.sort_keys = False  # type: ignore[attr-defined]
    guard(app, secret)

    @routes.get("/")
    def page() -> Response:
        nonce = secrets.token_urlsafe()
        text = render_page("Cardiac MR review", session.catalogue.content(), (*SHARED_ASSETS, *_OWN_ASSETS), nonce)
        return Response(text, headers={"Content-Security-Policy": page_policy(nonce)})

    @routes.post("/locate")
    def locate() -> dict[str, Any]:
        session.locate(_case(), Path(os.path.expanduser(str(_body().get("place")))))
        return {}

    answers: dict[str, Callable[[], Response | dict[str, Any]]] = {
        "cohort": session.catalogue.content,
        "case": lambda: session.case(_case()),
        "pulse": lambda: session.pulse(_case()),
        "layer": lambda: session.layer(_case(), request.args["name"]),
        "reslice": lambda: session.reslice(_case()),
        "sheet": lambda: Response(session.sheet(_case(), request.args.get("slice", -1, int)), mimetype="image/jpeg"),
        "picture": lambda: send_file(
            session.picture(_case(), request.args["name"]), download_name=request.args["name"]
        ),
        "file": lambda: send_file(session.cohort_file(request.args["name"])),
    }
    for name, answer in answers.items():
        routes.add_url_rule(f"/{name}", name, answer)
    routes.add_url_rule("/act", "act", lambda: session.act(_case(), _body()), methods=["POST"])
    app.register_blueprint(routes)
    app.register_error_handler(Exception, _refusal)
    return app


def _case() -> str:
    return name_from(request.args["case"])


def _body() -> dict[str, Any]:
    if not isinstance(body := request.get_json(), dict):
        raise InputError("The request is no JSON object.")
    return body


def _refusal(error: Exception) -> tuple[dict[str, Any] | str, int]:
    """The page's script gets JSON, and a reader who opens an address gets a page."""
    if isinstance(error, HTTPException):
        text, status = str(error.description), error.code or 400
    elif isinstance(error, InputError):
        text, status = describe(error), _STATUS.get(type(error), 400)
    else:
        logger.error("A request failed.", exc_info=error)
        text, status = _UNFORESEEN, 500
    is_reader = "text/html" in request.accept_mimetypes.values()
    return _REFUSAL_PAGE.format(html.escape(text)) if is_reader else {"error": text}, status
