"""The agents at work: their state machines, their tools' functions and the steps they share."""

from collections import defaultdict
from collections.abc import Sequence

from aws_cdk import Duration, Stack
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_events as events
from aws_cdk import aws_events_targets as targets
from aws_cdk import aws_iam as iam
from aws_cdk import aws_stepfunctions as sfn
from constructs import Construct

from ringi import Agent
from ringi.core.aws import MODEL_READ_SECONDS
from ringi.core.settings import (
    OPTIONS_VARIABLE,
    TOOL_VARIABLE,
    WIRING_VARIABLE,
    Wiring,
    tool_function_name,
)
from ringi.core.storage.records import Table
from ringi.definitions.agents import all_tools, has_procedures, listed_agents, load_agents
from ringi.definitions.doctor import with_doctor
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.published.toolbox import PUBLISH, with_publishing
from ringi.handlers.deployment import current
from ringi.loop.steps.retries import function_seconds
from ringi.operations.settings_checks import check_agents
from ringi_cdk import rights
from ringi_cdk.bedrock import model_statements
from ringi_cdk.bundle import Bundle, Requirements
from ringi_cdk.definition import definition, step_function_name
from ringi_cdk.functions import Function, allow_invoking
from ringi_cdk.machines import state_machine
from ringi_cdk.registrar import Registrar
from ringi_cdk.settings import Settings
from ringi_cdk.storage import Kinds, Right, Storage
from ringi_cdk.tool_stacks import MOST_ROLES, Nesting, RoomCheck, nesting

# An event pattern holds 2,048 characters, and the ARN of a machine takes up to 125.
MACHINES_PER_RULE = 14


class Runtime(Construct):
    def __init__(
        self,
        scope: Construct,
        name: str,
        *,
        settings: Settings,
        storage: Storage,
        deployment_id: str,
        agents: Sequence[str],
        requirements: Requirements,
        vpc: ec2.IVpc | None,
    ) -> None:
        super().__init__(scope, name)
        stack = Stack.of(self)
        self.settings, self._storage, self._vpc = settings, storage, vpc
        self.agents, self.listed = load_agents(agents), list(listed_agents(agents))
        # Those that take a prompt from outside, which leaves out toolboxes and specialists.
        self.askable = [name for name in self.listed if self.agents[name].has_model]
        check_agents(self.agents.values(), settings)
        # Ringi's own toolboxes run like any other, but are not among what the owner declared.
        self._running = with_publishing(with_doctor(self.agents), current)
        self.bundle = Bundle(self, "Bundle", agents, requirements)
        self.wiring = Wiring(
            deployment_id=deployment_id,
            agents=tuple(agents),
            tables={table: resource.table_name for table, resource in storage.tables.items()},
            bucket=storage.bucket.bucket_name,
            name_prefix=settings.name_prefix,
            states_arn_prefix=f"arn:{stack.partition}:states:{stack.region}:{stack.account}",
        )
        tools = all_tools(self.agents.values())
        effects = [tool.effect for tool in tools if tool.effect]
        self._registrar = Registrar(
            self,
            "Registrar",
            settings=settings,
            bundle=self.bundle,
            storage=storage,
            wiring=self.wiring,
            effects=effects,
        )
        running = all_tools(self._running.values())
        self.tools = {tool.name: self._tool(tool, among=len(tools)) for tool in running}
        self._registrar.index_again_after(self.tools.values())
        declared = self.agents.values()
        self.converse = self.ending_function(
            "converse", MODEL_READ_SECONDS + 20, rights.of_model_step(declared)
        )
        if rights.has_undos(declared) or rights.has_repeatable_toolbox_calls(declared):
            # To find a personal entity's effects: the one that a model's call reverses, or those
            # that came before a toolbox's call ended.
            storage.grant_secret(self.converse.role)
        for statement in model_statements(stack, settings, self.agents.values()):
            self.converse.role.add_to_policy(statement)
        self.gate = self.ending_function("gate", 30, rights.of_gate(declared))
        if rights.has_undos(declared) and any(map(has_procedures, declared)):
            # A procedure's step may reverse an effect too.
            storage.grant_secret(self.gate.role)
        for judge in (self.converse, self.gate, self.tools[PUBLISH]):
            self.add_cedar(judge)
        self.machines = {name: self._machine(agent) for name, agent in self._running.items()}
        self.reconciler = self._reconciler()
        self.node.add_validation(RoomCheck(stack))

    @property
    def machine_arns(self) -> list[str]:
        return [self.wiring.machine_arn(agent) for agent in self._running]

    def function(self, step: str, seconds: int, on_tables: rights.Rights) -> Function:
        """One of Ringi's own functions, named after its handler."""
        name = step_function_name(self.settings, step)
        return self._function(step.title(), name, step, seconds, on_tables)

    def request_function(self, step: str, on_tables: rights.Rights) -> Function:
        """One that serves people: it starts runs, and has tools check edits."""
        function = self.ending_function(step, 29, on_tables)
        function.allow(["states:StartExecution"], self.machine_arns)
        self._allow_invoking_tools(function, list(self.tools))
        self._storage.grant_secret(function.role)
        self.add_cedar(function)
        return function

    def trigger_function(self, trigger: str, agent: str, tool: str | None) -> Function:
        """One that starts the runs of one agent, or calls one tool of a toolbox."""
        name = step_function_name(self.settings, f"trigger-{trigger}")
        function = self._function(f"Trigger-{trigger}", name, "trigger", 29, rights.TRIGGER)
        function.allow(["states:StartExecution"], [self.wiring.machine_arn(agent)])
        if tool:
            allow_invoking(function.role, [self.tools[tool]])
            self._storage.grant_secret(function.role)
            self.add_cedar(function)
        return function

    def settler_function(self, grant: str, on_tables: rights.Rights) -> Function:
        """One that takes settlements, and wakes the runs that wait for them."""
        name = step_function_name(self.settings, f"settler-{grant}")
        function = self._function(f"Settler-{grant}", name, "settler", 29, on_tables)
        function.allow(["states:SendTaskSuccess"], self.machine_arns)
        return function

    def add_cedar(self, function: Function) -> None:
        """For a function that judges calls, since any tenant may publish a set at any time."""
        if (layer := self.bundle.layer_of("cedar")) not in self.bundle.layers:
            function.function.add_layers(layer)

    def _allow_invoking_tools(self, caller: Function, names: Sequence[str]) -> None:
        """For Ringi's own functions. Naming 200 tools would take 40 KB of the template for each."""
        if len(names) <= MOST_ROLES:
            allow_invoking(caller.role, [self.tools[name] for name in names])
            return
        every_tool = tool_function_name(self.settings.name_prefix, "*")
        caller.allow(["lambda:InvokeFunction"], [self._function_arn(every_tool)])

    def _function_arn(self, name: str) -> str:
        stack = Stack.of(self)
        return f"arn:{stack.partition}:lambda:{stack.region}:{stack.account}:function:{name}"

    def index_again_after(self, function: Function) -> None:
        """Stored data is brought up to date only once this function runs the new release."""
        self._registrar.index_again_after([function])

    def ending_function(self, step: str, seconds: int, on_tables: rights.Rights) -> Function:
        """One that can end a run, and so wake and inspect executions."""
        function = self.function(step, seconds, on_tables)
        self._registrar.index_again_after([function])
        executions = [self.wiring.execution_arn(agent, "*") for agent in self._running]
        function.allow(["states:SendTaskSuccess"], self.machine_arns)
        function.allow(["states:DescribeExecution"], executions)
        return function

    def _function(
        self,
        name: str,
        function_name: str,
        module: str,
        seconds: int,
        on_tables: rights.Rights,
        nested: Nesting | None = None,
    ) -> Function:
        function = Function(
            self,
            name,
            settings=self.settings,
            bundle=self.bundle,
            function_name=function_name,
            handler=f"ringi.handlers.{module}.handler",
            seconds=seconds,
            vpc=self._vpc if module == "tool" else None,
            nesting=nested,
            environment={
                OPTIONS_VARIABLE: self.settings.options().model_dump_json(exclude_none=True),
                WIRING_VARIABLE: self.wiring.model_dump_json(),
            },
        )
        function.function.node.add_dependency(self._registrar.verdict)
        merged: dict[tuple[Table, Kinds], set[Right]] = defaultdict(set)
        for table, allowed, kind in on_tables:
            merged[table, kind].update(allowed)
        for (table, kind), every in merged.items():
            self._storage.grant(function.role, table, sorted(every), kind)
        return function

    def _tool(self, tool: AnyTool, among: int) -> Function:
        name = tool_function_name(self.settings.name_prefix, tool.name)
        seconds = function_seconds(tool)
        nested = nesting(self, tool.name, among)
        function = self._function(
            f"Tool-{tool.name}", name, "tool", seconds, rights.of_tool(tool), nested
        )
        function.function.add_environment(TOOL_VARIABLE, tool.name)
        if tool.effect:
            self._storage.grant_secret(function.role)
        if target := tool.needs.lambda_function:
            arn = target if target.startswith("arn:") else self._function_arn(target)
            function.allow(["lambda:InvokeFunction"], [arn])
        return function

    def _machine(self, agent: Agent) -> sfn.StateMachine:
        states = definition(agent, self.settings, self.wiring)
        machine = state_machine(self, agent.name, states, self.settings, self.wiring)
        tools = [self.tools[tool.name] for tool in all_tools([agent])]
        allow_invoking(machine.role, [self.converse, self.gate, *tools])
        if agent.delegates:
            self._allow_delegating(machine, [each.name for each in agent.delegates])
        return machine

    def _allow_delegating(self, machine: sfn.StateMachine, agents: list[str]) -> None:
        # Step Functions learns that a child has ended through this rule of its own.
        rule = Stack.of(self).format_arn(
            service="events",
            resource="rule",
            resource_name="StepFunctionsGetEventsForStepFunctionsExecutionRule",
        )
        executions = [self.wiring.execution_arn(agent, "*") for agent in agents]
        for actions, resources in (
            (["states:StartExecution"], [self.wiring.machine_arn(agent) for agent in agents]),
            (["states:DescribeExecution", "states:StopExecution"], executions),
            (["events:PutTargets", "events:PutRule", "events:DescribeRule"], [rule]),
        ):
            machine.add_to_role_policy(iam.PolicyStatement(actions=actions, resources=resources))

    def _reconciler(self) -> Function:
        reconciler = self.ending_function("reconciler", 55, rights.RECONCILER)
        writes = [tool.name for tool in all_tools(self._running.values()) if tool.effect]
        self._allow_invoking_tools(reconciler, writes)
        events.Rule(
            self,
            "EveryMinute",
            schedule=events.Schedule.rate(Duration.minutes(1)),
            targets=[targets.LambdaFunction(reconciler.function)],
        )
        for first in range(0, len(self.machine_arns), MACHINES_PER_RULE):
            events.Rule(
                self,
                f"ExecutionDied{first or ''}",
                event_pattern=events.EventPattern(
                    source=["aws.states"],
                    detail_type=["Step Functions Execution Status Change"],
                    detail={
                        "stateMachineArn": self.machine_arns[first : first + MACHINES_PER_RULE],
                        "status": ["ABORTED", "FAILED", "TIMED_OUT"],
                    },
                ),
                targets=[targets.LambdaFunction(reconciler.function)],
            )
        return reconciler
