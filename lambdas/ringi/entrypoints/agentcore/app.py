"""The ASGI app. Whatever can block runs in a thread, so that `/ping` always answers."""

import time

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from ringi.core.errors import Forbidden, Refused, TooMany, Unauthorized
from ringi.entrypoints.agentcore import payloads
from ringi.entrypoints.agentcore.callers import Callers
from ringi.entrypoints.agentcore.lines import only_an_error
from ringi.entrypoints.agentcore.relay import Relay
from ringi.entrypoints.agentcore.settings import AgentCoreSettings
from ringi.entrypoints.utf8 import NotUtf8
from ringi.gate.calls.tool_requests import GateServices

SESSION_HEADER = "X-Amzn-Bedrock-AgentCore-Runtime-Session-Id"
# Each request holds one thread of the pool's 40.
MAX_REQUESTS = 32
EVENT_STREAM = "text/event-stream"


class Invocations:
    def __init__(self, deployment: GateServices, settings: AgentCoreSettings) -> None:
        self._deployment, self._settings = deployment, settings
        self._callers = Callers(settings, deployment.options)
        self._open, self._changed_at = 0, time.time()

    async def ping(self, _: Request) -> Response:
        status = "HealthyBusy" if self._open else "Healthy"
        return JSONResponse({"status": status, "time_of_last_update": int(self._changed_at)})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._count(+1)
        try:
            response = await self._respond(Request(scope, receive))
            await response(scope, receive, send)
        except ClientDisconnect:
            pass
        finally:
            self._count(-1)

    def _count(self, change: int) -> None:
        if 0 in (self._open, self._open + change):
            self._changed_at = time.time()
        self._open += change

    async def _respond(self, request: Request) -> Response:
        headers = request.headers
        try:
            if self._open > MAX_REQUESTS:
                raise TooMany("busy", f"{MAX_REQUESTS} chats are open already. Try again shortly.")
            caller = await run_in_threadpool(self._callers.of, headers.get("Authorization"))
            body = await _body(request)
            payload = await run_in_threadpool(payloads.parse, body, headers.get(SESSION_HEADER))
            asked = payloads.chat_request(payload, self._settings.agent)
        except Refused as refusal:
            return refused(refusal)
        relay = Relay(self._deployment, self._settings, caller, headers.get("traceparent"))
        lines = relay.stream(payload, asked)
        return StreamingResponse(lines, 200, {"Cache-Control": "no-store"}, EVENT_STREAM)


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > payloads.MAX_BODY_BYTES:
            raise payloads.too_large()
    return bytes(body)


def refused(refusal: Refused) -> Response:
    """GenU shows an error only if it comes in a 200, so use 4xx only for what GenU never sends."""
    plain = isinstance(refusal, payloads.Malformed | NotUtf8 | Unauthorized | Forbidden)
    headers = {"WWW-Authenticate": "Bearer"} if isinstance(refusal, Unauthorized) else None
    return Response(only_an_error(refusal), refusal.status if plain else 200, headers, EVENT_STREAM)


def create_app(deployment: GateServices, settings: AgentCoreSettings) -> ASGIApp:
    invocations = Invocations(deployment, settings)
    return Starlette(
        routes=[
            Route("/invocations", invocations, methods=["POST"]),
            Route("/ping", invocations.ping),
        ]
    )


def server(app: ASGIApp, settings: AgentCoreSettings) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        host=settings.host,
        port=settings.port,
        ws="none",
        lifespan="off",
        log_level="warning",
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    return uvicorn.Server(config)
