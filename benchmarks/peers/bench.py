"""The one emulator and model that all three use, and how each is started against them."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.peers import environments
from benchmarks.peers.processes import LAB, Program
from ringi.core.settings import Options
from ringi_cli.local import aws, stack, synth
from ringi_cli.local.cdk_app import find_app
from ringi_cli.local.emulator.launch import NO_FORK
from ringi_cli.local.model import OfflineModel
from ringi_cli.local.stack import LocalStack

RINGI, STRANDS, LANGGRAPH = "Ringi", "Strands", "LangGraph"
PEERS = (STRANDS, LANGGRAPH)
# The name of each peer's bucket, and of LangGraph's table.
STORES = {peer: f"peer-{peer.lower()}" for peer in PEERS}
AGENT = "desk"
# Spelled out, since importing ringi_cdk would start Node in this process.
PREFIX = "ringi-dev"
FUNCTION_VARIABLES = {
    # Only a process that was not forked shows its function's name in its environment.
    NO_FORK: "1",
    # The emulator's workers see the development packages. Neither Ringi's layer nor a peer has
    # awscrt, with which botocore would sign its requests.
    "BOTO_DISABLE_CRT": "true",
}


@dataclass(frozen=True)
class Bench:
    local: LocalStack
    model: OfflineModel
    scratch: Path
    asset: Path
    pythons: dict[str, Path]

    @property
    def environment(self) -> dict[str, str]:
        return aws.dummy_environment() | {
            "AWS_ENDPOINT_URL": self.local.aws_endpoint_url,
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": self.model.url,
            "HOME": str(self.scratch),
            "PYTHONUTF8": "1",
            "POWERTOOLS_TRACE_DISABLED": "true",
            "LANGSMITH_TRACING": "false",
        }

    def peer(self, name: str) -> Program:
        variables = self.environment | {"MODEL_ID": Options().model_id, "STORE": STORES[name]}
        return Program(self.pythons[name], LAB, f"desk.with_{name.lower()}", variables)

    def floor(self) -> Program:
        return Program(self.pythons[RINGI], LAB, "desk.floor", self.environment)

    def function(self, name: str) -> Program:
        """A deployed function's handler and variables, on the synthesized code."""
        deployed = self.local.client("lambda").get_function_configuration(FunctionName=name)
        variables = deployed["Environment"]["Variables"] | self.environment
        module = deployed["Handler"].removesuffix(".handler")
        return Program(self.pythons[RINGI], self.asset, module, variables)


@contextmanager
def running() -> Iterator[Bench]:
    pythons = {name: environments.install(name.lower()) for name in (RINGI, *PEERS)}
    with tempfile.TemporaryDirectory(prefix="peers-") as folder, OfflineModel() as model:
        scratch = Path(folder)
        app = find_app([sys.executable, str(LAB / "app.py")], {synth.VALIDATION_FLAG: "false"})
        assembly = synth.synthesize(app, scratch, lambda _: None)
        (asset,) = (package.parent for package in assembly.glob("asset.*/desk"))
        with stack.running(
            app=[str(assembly)],
            context={"sre": "false"},
            converse_url=model.url,
            function_environment=FUNCTION_VARIABLES,
        ) as local:
            _create_stores(local)
            yield Bench(local, model, scratch, asset, pythons)


def _create_stores(local: LocalStack) -> None:
    for name in STORES.values():
        place = {"LocationConstraint": local.region}
        local.client("s3").create_bucket(Bucket=name, CreateBucketConfiguration=place)
    keys = {"PK": "HASH", "SK": "RANGE"}
    local.client("dynamodb").create_table(
        TableName=STORES[LANGGRAPH],
        KeySchema=[{"AttributeName": name, "KeyType": kind} for name, kind in keys.items()],
        AttributeDefinitions=[{"AttributeName": name, "AttributeType": "S"} for name in keys],
        BillingMode="PAY_PER_REQUEST",
    )
