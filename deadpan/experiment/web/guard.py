"""Limits on the size and rate of requests, and the headers of every reply."""

import hashlib
import time
from collections import Counter
from collections.abc import Container

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 64 << 10
LISTENER_PER_MIN, ADDRESS_PER_MIN = 600, 3000
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Tally:
    """Counts requests for a minute, and then forgets who made them."""

    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()
        self._since = time.monotonic()

    def allows(self, who: str, limit: int) -> bool:
        if time.monotonic() - self._since > 60:
            self._counts, self._since = Counter(), time.monotonic()
        self._counts[hash(who)] += 1
        return self._counts[hash(who)] <= limit


def secret(headers: Headers) -> str:
    return headers.get("authorization", "").removeprefix("Bearer ")


def key_of(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def address(scope: Scope) -> str:
    return str((scope.get("client") or [""])[0])


class Guard:
    """A listener has an allowance of their own, so a class behind one address does not share one."""

    def __init__(self, app: ASGIApp, listeners: Container[str]) -> None:
        self._app, self._listeners, self._tally = app, listeners, Tally()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        app, headers = self._app, Headers(scope=scope)
        key = key_of(secret(headers))
        allowance = (key, LISTENER_PER_MIN) if key in self._listeners else (address(scope), ADDRESS_PER_MIN)
        if not self._tally.allows(*allowance):
            app = JSONResponse({"reason": "too_often"}, 429)
        elif "transfer-encoding" in headers:
            app = JSONResponse({"reason": "no_length"}, 411, {"Connection": "close"})
        elif int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            app = JSONResponse({"reason": "too_large"}, 413, {"Connection": "close"})
        await app(scope, receive, send_with_headers)
