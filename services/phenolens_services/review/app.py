"""The page's routes. A request names a photo of the collection, and never a path."""

import hmac
from collections.abc import Container
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from phenolens.errors import LimitError, UnauthorisedError
from phenolens_services.http.errors import error_response, translate_errors
from phenolens_services.http.guard import is_local
from phenolens_services.review.editor import Editor
from phenolens_services.review.edits import Change, Naming
from phenolens_services.review.grid import Grid, Selection
from phenolens_services.review.updater import Updater

_MOST_BYTES = 2_000_000
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_app(
    names: Container[str], grid: Grid, editor: Editor, updater: Updater, secret: str
) -> ASGIApp:
    """Serve the page under `/<secret>/`."""
    app = FastAPI(openapi_url=None)
    translate_errors(app)

    def known(name: str) -> str:
        if name not in names:
            raise HTTPException(404, "There is no such photo in this collection.")
        return name

    @app.get("/cards")
    def cards(selection: Annotated[Selection, Query()]) -> dict[str, Any]:
        return grid.page(selection) | {"fault": updater.fault}

    @app.get("/neighbours")
    def neighbours(selection: Annotated[Selection, Query()]) -> dict[str, str | None]:
        known(selection.around or "")
        return grid.neighbours(selection)

    @app.get("/overlay")
    def overlay(name: Annotated[str, Depends(known)]) -> Response:
        try:
            return Response(updater.overlay(name), media_type="image/jpeg")
        except FileNotFoundError:
            raise HTTPException(404, "This photo has no overlay.") from None

    @app.get("/picture")
    def picture(name: Annotated[str, Depends(known)]) -> Response:
        return Response(editor.picture(name), media_type="image/jpeg")

    @app.get("/state")
    def state(name: Annotated[str, Depends(known)]) -> dict[str, Any]:
        return editor.state(name)

    @app.post("/change")
    def change(change: Change) -> dict[str, Any]:
        known(change.name)
        return editor.apply(change)

    @app.post("/names")
    def define(naming: Naming) -> None:
        editor.define(naming)

    app.mount("/", StaticFiles(packages=[(__package__, "page")], html=True))
    return _Private(app, secret)


class _Private:
    """Keeps out other sites and, by the secret, other people who use this machine."""

    def __init__(self, app: ASGIApp, secret: str) -> None:
        self._app, self._secret = app, secret

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request, answer = Request(scope), self._app
        offered = scope["path"].removeprefix("/").partition("/")[0].encode(errors="replace")
        length = int(request.headers.get("content-length", 0))
        if not (is_local(request) and hmac.compare_digest(offered, self._secret.encode())):
            refusal = UnauthorisedError("Open the address that `phenolens review` printed.")
            answer = error_response(refusal, 403)
        elif length > _MOST_BYTES or "transfer-encoding" in request.headers:
            answer = error_response(LimitError("This change is too large."))
        await answer({**scope, "root_path": f"/{self._secret}"}, receive, send_marked)
