"""What is checked before a request's body is read: the caller, the size and the queue."""

import hmac
import ipaddress

from fastapi.openapi.docs import get_swagger_ui_html
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from phenolens.contract import API_PREFIX, OPERATIONS
from phenolens.errors import BusyError, InputError, LimitError, PhenolensError, UnauthorisedError
from phenolens_services.http.errors import error_response
from phenolens_services.http.settings import ServerSettings

_HEALTH = {"/livez", "/readyz", "/healthz"}
_SPEC = f"{API_PREFIX}/openapi.json"
_PAGES = {"/", _SPEC, "/docs.json", "/metrics", "/schema.json"}
_ROUTES = {f"{API_PREFIX}/{name}" for name in ("models", *(op.name for op in OPERATIONS))}
_ASSETS = ("/static_content/", "/assets/")


def is_loopback(host: str | None) -> bool:
    """Say whether a name or address can only mean this machine."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def is_local(request: Request) -> bool:
    """Say whether a request comes from this machine, and not from another site's page."""
    own_origin = f"{request.url.scheme}://{request.url.netloc}"
    return (
        is_loopback(request.scope["server"][0])  # this holds however the server was started
        and is_loopback(request.url.hostname)
        and request.headers.get("origin", own_origin) == own_origin
    )


def _docs_page() -> HTMLResponse:
    """Stand in for BentoML's page, which loads Google's analytics and other sites' pictures."""
    return get_swagger_ui_html(
        title="Phenolens",
        openapi_url=f".{_SPEC}",
        swagger_js_url="static_content/swagger-ui-bundle.js",
        swagger_css_url="static_content/swagger-ui.css",
        swagger_favicon_url="data:,",
    )


class Guard:
    """ASGI middleware that lets health checks through, and everything else only if it may pass."""

    def __init__(self, app: ASGIApp, settings: ServerSettings) -> None:
        self._app = app
        self._settings = settings
        self._queued = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in _HEALTH:
            return await self._app(scope, receive, send)
        request = Request(scope)
        is_work = request.method == "POST"
        try:
            self._check_caller(request)
            if is_work:
                self._check_room(request)
        except PhenolensError as error:
            return await error_response(error)(scope, receive, send)
        is_page = scope["path"] in _PAGES or scope["path"].startswith(_ASSETS)
        if not (scope["path"] in _ROUTES or (is_page and request.method in ("GET", "HEAD"))):
            missing = InputError("There is no such route. /docs.json lists them.")
            return await error_response(missing, 404)(scope, receive, send)
        if scope["path"] == "/":
            return await _docs_page()(scope, receive, send)
        self._queued += is_work
        try:
            await self._app(scope, receive, send)
        finally:
            self._queued -= is_work

    def _check_caller(self, request: Request) -> None:
        if token := self._settings.token:
            scheme, _, offered = request.headers.get("authorization", "").partition(" ")
            matches = hmac.compare_digest(offered.encode(), token.get_secret_value().encode())
            if scheme.lower() != "bearer" or not matches:
                raise UnauthorisedError("This server needs its bearer token. Set PHENOLENS_TOKEN.")
            return
        if not is_local(request):
            raise UnauthorisedError(
                "This server answers only its own machine. Start it with PHENOLENS_TOKEN set."
            )

    def _check_room(self, request: Request) -> None:
        if "transfer-encoding" in request.headers:
            raise InputError("Send the upload with a Content-Length, not in chunks.")
        limit_mb = self._settings.max_upload_mb
        if int(request.headers.get("content-length", 0)) > limit_mb * 1e6:
            raise LimitError(
                f"The upload is over {limit_mb} MB. Reduce the photo, "
                "or start the server with a higher PHENOLENS_MAX_UPLOAD_MB."
            )
        if self._queued >= self._settings.max_queue:
            raise BusyError("The server's queue is full. Try again shortly.")
