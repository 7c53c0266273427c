"""A whole deployment, inside a CDK app of the user's own."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from aws_cdk import Stack, Token
from aws_cdk import aws_cognito as cognito
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_events as events
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_sns as sns
from aws_cdk import aws_stepfunctions as sfn
from constructs import Construct
from pydantic import ValidationError

from ringi import DefinitionError
from ringi.core.validation import describe
from ringi.entrypoints.triggers.trigger import TriggerWiring
from ringi_cdk import settlers
from ringi_cdk.parts import Data, Service
from ringi_cdk.settings import settings_of_construct
from ringi_cdk.triggers import Trigger


class Ringi(Construct):
    """`agents` are the import paths of agents and toolboxes, such as "shop.agent:agent".

    `settings` are the manual's.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        name: str,
        agents: Sequence[str],
        requirements: Sequence[str] | os.PathLike[str] = (),
        user_pool: cognito.IUserPool | None = None,
        vpc: ec2.IVpc | None = None,
        key: kms.IKey | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(scope, id)
        region = Stack.of(self).region
        if Token.is_unresolved(region):
            raise DefinitionError(
                'Give the stack its region, as in env=Environment(region="ap-northeast-1").'
            )
        for what, given in (("agents", agents), ("requirements", requirements)):
            if isinstance(given, str):
                raise DefinitionError(f"{what} takes a list, as in [{given!r}].")
        if "toolboxes" in settings:
            raise DefinitionError("List each toolbox's import path in agents.")
        chosen = settings_of_construct(
            settings | {"name": name, "region": region}, self.node.get_all_context()
        )
        if user_pool and not {"pool_tenant", "pool_tenant_claim"} & chosen.model_fields_set:
            raise DefinitionError(
                "With your own user pool, set pool_tenant to its users' one tenant, or "
                "pool_tenant_claim to an attribute that no user can write."
            )
        self._data = Data(self, chosen, user_pool=user_pool, key=key)
        self._service = Service(self, self._data, agents, requirements=requirements, vpc=vpc)
        # The account's one logging role may serve other APIs, so it outlives this one.
        self._service.api.keep_logging_role()

    def function(self, tool: str) -> lambda_.Function:
        """A tool's own function, for its grants, environment and secrets."""
        functions = self._service.runtime.tools
        if tool not in functions:
            raise DefinitionError(f"There is no tool {tool!r}. Try: {', '.join(functions)}.")
        return functions[tool].function

    def trigger(
        self,
        name: str,
        *,
        service: str,
        agent: str | None = None,
        prompt: str | None = None,
        toolbox: str | None = None,
        tool: str | None = None,
        arguments: Mapping[str, Any] | str | None = None,
        reason: str | None = None,
        reference: str | None = None,
        key: str | None = None,
    ) -> Trigger:
        """Asks an agent, or calls a toolbox's tool, as one of the `services`.

        The texts are templates, in which `{{ $.detail.order }}` stands for a part of the message.
        """
        asks = agent and prompt and not (toolbox or tool or arguments or reason)
        calls = toolbox and tool and not (agent or prompt)
        if not (asks or calls):
            raise DefinitionError(
                f"Give the trigger {name} either an agent and a prompt, or a toolbox and a tool."
            )
        fields = {"name": name, "service": service, "target": agent or toolbox, "tool": tool}
        templates = {"prompt": prompt or "", "arguments": arguments, "reason": reason}
        try:
            wiring = TriggerWiring.model_validate(
                fields | templates | {"reference": reference, "key": key}
            )
        except ValidationError as error:
            raise DefinitionError(f"The trigger {name} is wrong. {describe(error)}.") from None
        return Trigger(self, runtime=self._service.runtime, bus=self.event_bus, wiring=wiring)

    def state_machine(self, agent: str) -> sfn.IStateMachine:
        runtime = self._service.runtime
        known = runtime.askable
        if agent not in known:
            raise DefinitionError(
                f"There is no agent {agent!r}. Try: {', '.join(known) or 'none'}. "
                "To call a toolbox from a state machine, use a trigger's task."
            )
        return runtime.machines[agent]

    def grant_start(self, grantee: iam.IGrantable, agent: str) -> None:
        """Lets it start the agent for any caller that it names, and read how that ended."""
        machine = self.state_machine(agent)
        machine.grant_start_execution(grantee)
        machine.grant_execution(grantee, "states:DescribeExecution")

    def grant_settle(
        self,
        grantee: iam.IGrantable,
        tools: Sequence[str],
        *,
        name: str = "webhook",
        tenant: str | None = None,
    ) -> lambda_.IFunction:
        """Lets it settle the effects of these tools, by invoking the function that is returned."""
        return settlers.grant_settle(self._service.runtime, grantee, name, tools, tenant)

    def mcp_url(self, toolbox: str) -> str:
        """Where an MCP client reaches a toolbox."""
        urls = self._service.mcp_urls
        if toolbox not in urls:
            known = ", ".join(urls) or "none"
            raise DefinitionError(f"There is no toolbox {toolbox!r}. The toolboxes are: {known}.")
        return urls[toolbox]

    @property
    def api_url(self) -> str:
        return self._service.api.url

    @property
    def console_url(self) -> str:
        return self._service.console.url

    @property
    def user_pool(self) -> cognito.IUserPool:
        return self._data.users.pool

    @property
    def topic(self) -> sns.ITopic:
        return self._data.channels.topic

    @property
    def event_bus(self) -> events.IEventBus:
        return self._data.channels.bus
