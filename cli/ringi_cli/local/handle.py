"""A running local stack, as its users see it."""

import json
import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, PrivateAttr

from ringi_cli.local import accounts, aws
from ringi_cli.local.errors import LocalStackError

API_HOST = re.compile(r"https?://(\w+)\.execute-api\.[\w.:-]+")


class LocalStack(BaseModel):
    aws_endpoint_url: str
    region: str
    outputs: dict[str, str]
    _clients: dict[str, Any] = PrivateAttr(default_factory=dict)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LocalStack) and dict(self) == dict(other)

    @property
    def api_url(self) -> str:
        return self._output("ApiUrl").rstrip("/")

    @property
    def console_url(self) -> str | None:
        return self.outputs.get("ConsoleUrl")

    @property
    def mcp_urls(self) -> dict[str, str]:
        """Each toolbox's MCP endpoint."""
        return dict(json.loads(self.outputs.get("McpUrls", "{}")))

    @property
    def state_machines(self) -> dict[str, str]:
        """Each agent's state machine ARN."""
        return dict(json.loads(self._output("StateMachines")))

    def execution_of(self, run: Mapping[str, Any]) -> str:
        """The ARN of the execution of a run that the API started. It tells only operators."""
        # Only some agents' machines are listed, but all of their names begin alike.
        agent, machine = next(iter(self.state_machines.items()))
        prefix = machine.removesuffix(agent).replace(":stateMachine:", ":execution:")
        return f"{prefix}{run['agent']}:{run['id']}"

    def describe(self) -> dict[str, Any]:
        return {
            "api_url": self.api_url,
            "console_url": self.console_url,
            "mcp_urls": self.mcp_urls,
            "aws_endpoint_url": self.aws_endpoint_url,
            "state_machines": self.state_machines,
            "outputs": self.outputs,
        }

    def client(self, service: str) -> Any:
        """A boto3 client of the emulator, with all rights and no retries."""
        if service not in self._clients:
            self._clients[service] = aws.client(service, self.aws_endpoint_url, self.region)
        return self._clients[service]

    def token(self, account: str) -> str:
        """Sign in as any user of the stack, and return its ID token."""
        pool_id, client_id = self._output("UserPoolId"), self._output("UserPoolClientId")
        return accounts.sign_in(self.client("cognito-idp"), pool_id, client_id, account)

    def _output(self, name: str) -> str:
        if name not in self.outputs:
            raise LocalStackError(f"The CDK app has no output {name}. Is it a Ringi app?")
        return self.outputs[name]


def on_loopback(outputs: Mapping[str, str], endpoint_url: str) -> dict[str, str]:
    """Outputs with each API Gateway host, which looks real, replaced by its local address."""
    local = rf"{endpoint_url}/_aws/execute-api/\1"
    return {name: API_HOST.sub(local, value) for name, value in outputs.items()}
