"""The handler of every function in the campaign's app. It calls Ringi's own, unchanged."""

import gc
import os
import pkgutil
from contextlib import closing
from typing import Any

from benchmarks.campaign.lab import agents, clock, guards, releases, terms
from benchmarks.campaign.lab.injection import Injector
from benchmarks.campaign.lab.sandbox import Context, Sandbox, die
from ringi.core.aws import client
from ringi.core.settings import TOOL_VARIABLE
from ringi.handlers.deployment import current
from ringi.wire.values import Value

clock.install()

_PATH = os.environ[terms.HANDLER_VARIABLE]
_FUNCTION = _PATH.split(".")[-2]
_real_handler = pkgutil.resolve_name(_PATH)


def _step(event: dict[str, Any]) -> str:
    if _FUNCTION == "api":
        return f"api:{event['path'].rpartition('/')[2]}"
    phase = "park" if "token" in event else event.get("phase")
    return f"{_FUNCTION}:{phase}" if phase else _FUNCTION


def _handle(event: dict[str, Any], context: Context) -> Any:
    # The campaign looks on with GET, as often as it likes, so those requests are left alone.
    if event.get("httpMethod") == "GET":
        return _real_handler(event, context)
    agents.POWERTOOLS.register_lambda_context(context)  # type: ignore[arg-type]
    with closing(Injector(context)) as injector:
        orders = injector.ask(
            "begin", step=_step(event), function=context.function_name, event=event
        )
        if orders.get("down"):
            die()
        with (
            injector.intercepting(),
            guards.removed(orders.get("without")),
            clock.wrong_by(orders.get("skew", 0)),
            releases.deployed(orders.get("release")),
        ):
            if orders.get("skew"):
                injector.ask("clock", wrong_by=current().now() - clock.true_time())
            if orders.get("release"):
                injector.ask("release")
            result = _real_handler(event, context)
        injector.ask("end", result=result)
        return result


def _build_models(kind: type[Value]) -> None:
    for model in kind.__subclasses__():
        model.model_rebuild(raise_errors=False)
        _build_models(model)


def _warm_up() -> None:
    """Pay once, before the first fork, for what each new process would otherwise pay for."""
    _build_models(Value)
    if _FUNCTION in ("api", "mcp", "converse", "gate", "tool"):
        current()
    others = {"tool": [], "converse": ["stepfunctions", "bedrock-runtime"]}
    for service in ("dynamodb", *others.get(_FUNCTION, ["stepfunctions"])):
        client(service)
    if terms.IDEMPOTENCY_VARIABLE in os.environ:
        agents.idempotent_payment()
    if os.environ.get(TOOL_VARIABLE) == agents.refund_careless.name:
        from benchmarks.campaign.lab import careless

        careless.make_clients()
    gc.freeze()


_warm_up()
handler = Sandbox(_handle, float(os.environ[terms.TIMEOUT_VARIABLE])).invoke
