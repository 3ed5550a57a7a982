"""The HTTP side: who may ask, how much, and what an error looks like."""

import asyncio
import hmac
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from ipaddress import ip_address
from typing import IO, Any

import msgspec
from aiohttp import web

from paraguard.errors import ParaguardError, Unavailable, Unscored
from paraguard.interfaces import Reply
from paraguard.output.terminal import describe_error, warn
from paraguard.serve.conversation import DefendedModel
from paraguard.serve.protocol import ApiError, as_events, completion, read_request

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
SEND_WITHIN = 30  # seconds for a request's body; a stalled client would hold its place in the queue for ever


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass
class ChatServer:
    model: DefendedModel
    name: str
    key: str | None
    max_requests: int
    max_bytes: int
    log: IO[bytes] | None = None
    _open_requests: int = 0

    def app(self) -> web.Application:
        @web.middleware
        async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
            try:
                self._admit(request)
                return await handler(request)
            except web.HTTPException as error:
                too_large = f"A request may hold {self.max_bytes:,} bytes." * (error.status == 413)
                code = error.reason.lower().replace(" ", "_")
                return _json(ApiError(error.status, code, too_large or error.reason).body, error.status)
            except ApiError as error:
                return _json(error.body, error.status)

        app = web.Application(middlewares=[guard], client_max_size=self.max_bytes)
        app.router.add_post("/v1/chat/completions", self._complete)
        app.router.add_get("/v1/models", self._models)
        app.router.add_get("/v1/models/{name:.+}", self._models)
        return app

    def _admit(self, request: web.Request) -> None:
        if self.key:
            given = request.headers.get("Authorization", "").removeprefix("Bearer ")
            if not hmac.compare_digest(given.encode(errors="replace"), self.key.encode()):
                raise ApiError(401, "invalid_api_key", "The API key is missing or wrong.")
        elif "Origin" in request.headers or not is_loopback(request.url.host or ""):
            # Or any page open in a browser on this machine could spend the owner's money.
            raise ApiError(403, "key_required", "Web pages and other hosts need a server with api_key_env.")

    async def _models(self, request: web.Request) -> web.Response:
        model = {"id": self.name, "object": "model", "created": 0, "owned_by": "paraguard"}
        if "name" not in request.match_info:
            return _json({"object": "list", "data": [model]})
        if request.match_info["name"] != self.name:
            raise ApiError(404, "model_not_found", f"The one model here is {self.name}.", "model")
        return _json(model)

    async def _complete(self, http: web.Request) -> web.Response:
        if self._open_requests >= self.max_requests:
            raise ApiError(429, "rate_limit_exceeded", "Too many requests are waiting. Try again shortly.")
        if (http.content_length or 0) > self.max_bytes:
            raise web.HTTPRequestEntityTooLarge(self.max_bytes, http.content_length or 0)
        self._open_requests += 1
        try:
            request, messages = read_request(await _body(http))
            try:
                reply = await self.model.reply(request, messages)
            except ApiError:
                raise
            except Exception as error:
                reply = _after_failure(error)
        finally:
            self._open_requests -= 1
        if self.log:
            entry = {"time": time.time(), "messages": messages, "reply": reply}
            try:
                self.log.write(msgspec.json.encode(entry) + b"\n")
            except OSError as error:  # the reply is paid for, so it is still given
                warn(f"log_file misses a conversation: {describe_error(error)}")
        answer = completion(reply, self.name)
        if request.stream:
            return web.Response(body=as_events(answer, request), content_type="text/event-stream")
        return _json(answer)


async def _body(http: web.Request) -> bytes:
    try:
        async with asyncio.timeout(SEND_WITHIN):
            return await http.read()
    except TimeoutError:
        raise web.HTTPRequestTimeout from None
    except web.RequestPayloadError:
        raise web.HTTPBadRequest from None


def _after_failure(error: Exception) -> Reply:
    cause = error.cause if isinstance(error, Unscored) else "error"
    if cause == "token_limit":
        return Reply("", "length", sent="")
    if cause == "too_long":
        raise ApiError(400, "context_length_exceeded", "The messages exceed the model's context.", "messages")
    # Our own messages hold no prompt; a plug-in's might.
    warn(
        str(error)
        if isinstance(error, Unscored | ParaguardError)
        else f"{type(error).__name__} in the defense"
    )
    # Clients send a request again after a 5xx, some without end, so that is only for what may pass.
    status = 502 if isinstance(error, Unavailable) else 424 if isinstance(error, ParaguardError) else 400
    raise ApiError(status, "defense_failed", f"The defense or the model behind it failed ({cause}).")


def _json(body: Any, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(body), status=status, content_type="application/json")
