"""AWS clients, created on first use, with timeouts that fit inside their Lambda function's."""

import functools
import gzip
import json
from pathlib import Path
from typing import Any, Literal, get_args

import botocore.session
from botocore.config import Config
from botocore.loaders import JSONFileLoader, Loader

MODEL_READ_SECONDS = 100

Service = Literal[
    "bedrock-runtime",
    "cognito-idp",
    "dynamodb",
    "events",
    "kms",
    "lambda",
    "s3",
    "secretsmanager",
    "sns",
    "sqs",
    "stepfunctions",
]

# docs/benchmarks.md#what-the-tuning-saves has the measured gain of each option and override here.
# A fixed user agent. Botocore would otherwise build one twice for each request.
_ANY = Config(connect_timeout=2, user_agent=f"Botocore/{botocore.__version__} Ringi")
_ONCE = _ANY.merge(Config(retries={"total_max_attempts": 1}))
_QUICK = _ANY.merge(Config(read_timeout=5, retries={"mode": "standard"}))
_CONFIGS = {
    # The state machine retries a model call, and each attempt reserves its own spend.
    "bedrock-runtime": _ONCE.merge(Config(connect_timeout=5, read_timeout=MODEL_READ_SECONDS)),
    # These requests have a few fixed shapes, which DynamoDB checks anyway.
    "dynamodb": _QUICK.merge(Config(parameter_validation=False)),
    "lambda": _ONCE.merge(Config(read_timeout=20)),
}


class _OurServices(Loader):  # type: ignore[misc]
    """Botocore's own loader opens the folders of 400 services, twice, to check one name."""

    def list_available_services(self, type_name: str) -> list[str]:
        return list(get_args(Service))


class _PlainJson(JSONFileLoader):  # type: ignore[misc]
    """Botocore's own reader makes an OrderedDict of each object, which takes twice as long."""

    def load_file(self, file_path: str) -> Any:
        plain, zipped = Path(f"{file_path}.json"), Path(f"{file_path}.json.gz")
        if plain.is_file():
            return json.loads(plain.read_bytes())
        return json.loads(gzip.decompress(zipped.read_bytes())) if zipped.is_file() else None


# It outlives `forget_clients`, so that each new sandbox does not parse the services' models again.
_LOADER = _OurServices(file_loader=_PlainJson())


@functools.cache
def _session() -> Any:
    session = botocore.session.get_session()
    session.register_component("data_loader", _LOADER)
    return session


@functools.cache
def patient_client(service: Service, seconds: float) -> Any:
    """A client that never retries, and waits up to `seconds` for a response."""
    return _session().create_client(service, config=_ONCE.merge(Config(read_timeout=seconds)))


def forget_clients() -> None:
    """For a test that changes the credentials, or what stands in for AWS."""
    for cached in (client, patient_client, _session):
        cached.cache_clear()


@functools.cache
def client(service: Service) -> Any:
    return _session().create_client(service, config=_CONFIGS.get(service, _QUICK))
