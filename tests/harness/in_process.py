"""A stack's API, model and example shop in this process, for a test of a rule.

It has the methods of `Deployed`, so a test reads the same on either. Each request returns once
every run has ended or waits for a person. So nothing happens at the same time as anything else,
and there is no IAM, Lambda timeout or Step Functions: a test of those needs a stack.
"""

import contextlib
import functools
import os
from types import SimpleNamespace
from unittest import mock

import httpx
from botocore.httpsession import URLLib3Session

from ringi.core.aws import client
from ringi.core.stack_settings import validated_settings
from ringi.definitions.catalog import Catalog
from ringi.entrypoints.api.app import respond
from ringi.handlers.deployment import Deployment
from ringi.loop.model.bedrock import Bedrock
from ringi.testing.account import account
from ringi.testing.engine import Engine
from ringi.testing.memory_directory import MemoryDirectory
from ringi.testing.memory_store import MemoryStore
from ringi_cli.local.accounts import DEMO_ACCOUNTS
from ringi_cli.local.model import OfflineModel
from ringi_examples.support import support
from ringi_examples.support.tables import table
from tests.harness.stacks import Deployed, Shop
from tests.harness.users import User

SHOP_TABLES = {
    "ORDERS_TABLE": ("tenant", "order_id"),
    "PAYMENTS_TABLE": ("order_key", "payment_id"),
}
# Taken now, since the sandbox's account replaces it with one that reaches only moto.
_SEND = URLLib3Session.send


class InProcess(Deployed):
    def __init__(self, engine, model):
        super().__init__(None, model)
        self.engine, self.deployment = engine, engine.deployment
        self.accounts = dict(DEMO_ACCOUNTS)

    def user(self, account):
        if account not in self.users:
            transport = httpx.MockTransport(self._respond)
            self.users[account] = User("http://127.0.0.1", account, account, transport=transport)
        return self.users[account]

    def advance(self, seconds):
        """Moves Ringi's clock on."""
        self.engine.skip(seconds)
        self.engine.run_until_quiet()

    @functools.cached_property
    def shop(self):
        for name, keys in SHOP_TABLES.items():
            _create_table(name, keys)
        return Shop(client("dynamodb"), *SHOP_TABLES)

    def _respond(self, request):
        answer = respond(self.deployment, self._event(request), _CONTEXT)
        self.engine.run_until_quiet()
        headers = answer.get("headers") or {
            name: ", ".join(values) for name, values in answer["multiValueHeaders"].items()
        }
        return httpx.Response(answer["statusCode"], headers=headers, text=answer["body"])

    def _event(self, request):
        """What API Gateway would pass on. Here an account's name serves as its token."""
        name, query = request.headers["Authorization"].removeprefix("Bearer "), request.url.params
        claims = {
            "token_use": "id",
            "cognito:username": name,
            "custom:tenant": self.accounts[name].tenant,
            "cognito:groups": self.accounts[name].groups,
        }
        return {
            "httpMethod": request.method,
            "resource": "/{proxy+}",
            "pathParameters": {"proxy": request.url.raw_path.decode().partition("?")[0][1:]},
            "headers": dict(request.headers),
            "body": request.read().decode() or None,
            "queryStringParameters": dict(query),
            "multiValueQueryStringParameters": {key: query.get_list(key) for key in query},
            "requestContext": {"authorizer": {"claims": claims}},
        }


_CONTEXT = SimpleNamespace(get_remaining_time_in_millis=lambda: 29_000)


class _Engine(Engine):
    def _take_step(self, task, retried):
        """The offline model finds its place in a script from the request alone."""
        return task.work(retried)


def _create_table(name, keys):
    client("dynamodb").create_table(
        TableName=name,
        KeySchema=[
            {"AttributeName": key, "KeyType": kind}
            for key, kind in zip(keys, ("HASH", "RANGE"), strict=True)
        ],
        AttributeDefinitions=[{"AttributeName": key, "AttributeType": "S"} for key in keys],
        BillingMode="PAY_PER_REQUEST",
    )


def lab_for(request, agents, **options):
    """The fixture `stack` if the test uses it, as `on_stack` does, or else these agents here."""
    if "stack" in request.fixturenames:
        return contextlib.nullcontext(request.getfixturevalue("stack"))
    return in_process(agents, **options)


@contextlib.contextmanager
def in_process(agents, *, context=None, function_environment=None):
    """The support agent and these. The options mean what they do for `deployed`."""
    options, engine = validated_settings(context or {}).options(), _Engine()
    with (
        OfflineModel() as model,
        account() as wiring,
        _reaching(model),
        mock.patch.dict(os.environ, function_environment or {}, **{n: n for n in SHOP_TABLES}),
    ):
        engine.deployment = Deployment(
            options=options,
            wiring=wiring,
            catalog=Catalog.of([support, *agents], options),
            store=MemoryStore(wiring, options, engine.now),
            now=engine.now,
            bedrock=Bedrock(),
            executions=engine,
            functions=engine,
            directory=MemoryDirectory(),
        )
        try:
            yield InProcess(engine, model)
        finally:
            table.cache_clear()
        assert not model.refusals, "Bedrock would have refused a request"


@contextlib.contextmanager
def _reaching(model):
    """Lets the real Bedrock client through to the offline model. All else still goes to moto."""
    to_moto = URLLib3Session.send

    def send(session, request):
        return (_SEND if request.url.startswith(f"{model.url}/") else to_moto)(session, request)

    variables = {"AWS_ENDPOINT_URL_BEDROCK_RUNTIME": model.url, "no_proxy": "127.0.0.1"}
    with mock.patch.object(URLLib3Session, "send", send), mock.patch.dict(os.environ, variables):
        yield
