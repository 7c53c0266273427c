"""The campaign's stack and servers, with a real model behind the local stack's relay."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from benchmarks.campaign.bench import Bench
from benchmarks.campaign.lab import terms
from benchmarks.campaign.servers import Director, Provider, serving
from benchmarks.campaign.trials import Trial
from benchmarks.real_model.lab.agents import support
from ringi.loop.model.requests import converse_request
from ringi_cli.local import stack
from ringi_cli.local.errors import LocalStackError
from ringi_cli.local.model.errors import Refused
from ringi_cli.local.model.loopback import Response, route
from ringi_cli.local.model.openai import model_settings
from ringi_cli.local.model.openai.client import ChatServer
from ringi_cli.local.model.openai.relay import ChatRelay, converse
from ringi_cli.local.model.refusals import refusal

# Less often than in the campaign, to leave the processor to the model.
RECONCILE_EVERY_SECONDS = 20
# An id of the form that Bedrock takes, which a local model's own need not be.
_OF_NO_FAMILY = "local.model"


class CheckingRelay(ChatRelay):
    """A local server takes any history. This also notes each one that Bedrock would refuse."""

    def __init__(self, server: ChatServer) -> None:
        super().__init__(server)
        self.requests = 0
        self.refusals: list[str] = []

    def _respond_privately(self, path: str, body: bytes) -> Response:
        if routed := route(path):
            self.requests += 1
            if refused := refusal(_OF_NO_FAMILY, json.loads(body), operation=routed[0]):
                self.refusals.append(refused.message)
        return super()._respond_privately(path, body)


def warm_up(server: ChatServer) -> None:
    """Loading the model and reading the tools could take longer than Ringi gives a model call."""
    greeting = [{"role": "user", "content": [{"text": "Hello."}]}]
    try:
        list(converse(server, converse_request(support, server.model, 1, greeting)))
    except Refused as error:
        raise LocalStackError(error.refusal.message) from error


@contextmanager
def open_bench(relay: ChatRelay, model: str, max_tokens: int) -> Iterator[Bench]:
    trials: dict[str, Trial] = {}
    context = {
        "stage": "dev",
        "max_tokens": str(max_tokens),
        "lease_margin_seconds": str(terms.LEASE_MARGIN),
    }
    with (
        serving(Director, trials) as director,
        serving(Provider, trials) as provider,
        stack.running(
            app=[sys.executable, "-m", "benchmarks.real_model.lab.app"],
            context=model_settings.context_for(model, context),
            converse_url=relay.url,
            function_environment={
                terms.DIRECTOR_VARIABLE: str(director),
                terms.PROVIDER_VARIABLE: str(provider),
            },
        ) as local,
        httpx.Client(base_url=local.api_url, timeout=120, trust_env=False) as http,
    ):
        bench = Bench(local, http, trials)
        with bench.reconciling(RECONCILE_EVERY_SECONDS):
            yield bench
