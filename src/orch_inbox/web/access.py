"""Who may use the page: only a browser that came by our own address, from our own page, with the token."""

import hmac
import ipaddress
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


class Access:
    def __init__(self, url: str, names: set[str], port: int, *, any_address: bool) -> None:
        self.token = secrets.token_urlsafe(24)
        self._public = urlsplit(url)
        self._names = {*names, self._public.hostname}
        self._any_address = any_address
        self._cookie = f"orch-{port}"  # browsers share cookies between ports

    def around(self, app: ASGIApp) -> ASGIApp:
        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            async def send_with_headers(message: Message) -> None:
                if message["type"] == "http.response.start":
                    MutableHeaders(scope=message).update(_HEADERS)
                await send(message)

            await (self._intercept(Request(scope)) or app)(scope, receive, send_with_headers)

        return guarded

    def _intercept(self, request: Request) -> Response | None:
        host = request.headers.get("host", "")
        if not self._is_ours(host):  # another site's name, pointed at this machine
            return PlainTextResponse("This is not the page's address. For a tunnel, give `orch serve` --url.", 403)
        origins = (None, f"{request.url.scheme}://{host}", f"{self._public.scheme}://{self._public.netloc}")
        is_json = request.headers.get("content-type", "").startswith("application/json")
        if request.headers.get("origin") not in origins or (request.method == "POST" and not is_json):
            return PlainTextResponse("Only the page itself may ask this.", 403)
        if (given := request.query_params.get("token")) is not None and self._is_token(given):
            entered = RedirectResponse("/", 303)  # takes the token out of the address bar
            entered.set_cookie(self._cookie, self.token, httponly=True, samesite="lax", secure=self._is_secure(request))
            return entered
        if given is not None or not self._is_token(request.cookies.get(self._cookie, "")):
            return PlainTextResponse("Open the address that `orch serve` printed, with its token.", 401)
        return None

    def _is_secure(self, request: Request) -> bool:
        return request.url.scheme == "https" or (
            self._public.scheme == "https" and request.url.hostname == self._public.hostname
        )

    def _is_token(self, given: str) -> bool:
        return hmac.compare_digest(given.encode(), self.token.encode())

    def _is_ours(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or (self._any_address and bool(ipaddress.ip_address(name)))
        except ValueError:
            return False
