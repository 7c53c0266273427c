"""A trigger: it starts an agent or makes a call, as one named service."""

import re
from functools import cached_property
from typing import Any

from aws_cdk import Duration, Token
from aws_cdk import aws_events as events
from aws_cdk import aws_events_targets as targets
from aws_cdk import aws_sqs as sqs
from aws_cdk import aws_stepfunctions as sfn
from aws_cdk import aws_stepfunctions_tasks as tasks
from constructs import Construct

from ringi import DefinitionError
from ringi.core.errors import Refused
from ringi.core.identity import SERVICE_PREFIX, service_caller
from ringi.definitions.agents import allowed_tools, kind_of
from ringi.definitions.catalog import Catalog
from ringi.entrypoints.triggers.tasks import ERROR_PREFIX
from ringi.entrypoints.triggers.templates import PATH, paths_in
from ringi.entrypoints.triggers.trigger import TRIGGER_VARIABLE, TriggerWiring
from ringi.operations.notifications.messages import SOURCE
from ringi.operations.settings_checks import MAX_OPTIONS_BYTES, options_bytes
from ringi_cdk.runtime import Runtime
from ringi_cdk.storage import removal_policy

# The function dead-letters a message after a day, with its cause. This is for one that kills it.
MAX_RECEIVES = 150
_WORTH_RETRYING = [
    "Lambda.TooManyRequestsException",
    "Lambda.Unknown",
    "Runtime.ExitError",
    "Sandbox.Timedout",
    "StepFailed",
    ERROR_PREFIX + "not_started",
    ERROR_PREFIX + "rate_limited",
]


class Trigger(Construct):
    """Made by `Ringi.trigger`. Its sources can be any mix of rules, schedules, queues and tasks."""

    def __init__(
        self, scope: Construct, *, runtime: Runtime, bus: events.IEventBus, wiring: TriggerWiring
    ) -> None:
        _check(runtime, wiring)
        super().__init__(scope, f"Trigger-{wiring.name}")
        self._wiring, self._bus, self._sources = wiring, bus, 0
        self._handler = runtime.trigger_function(wiring.name, wiring.target, wiring.tool)
        self._dead_letters = self._new_queue("DeadLetters")
        self._dead_letters.apply_removal_policy(removal_policy(runtime.settings))
        self._handler.allow(["sqs:SendMessage"], [self._dead_letters.queue_arn])
        self._tell_the_function(dead_letters_url=self._dead_letters.queue_url)

    @property
    def dead_letters(self) -> sqs.IQueue:
        """Each message that started no run, with the attributes `code` and `cause`."""
        return self._dead_letters

    def on_rule(self, rule: events.Rule) -> None:
        rule.add_target(targets.SqsQueue(self._queue))

    def on_schedule(self, schedule: events.Schedule) -> None:
        self.on_rule(events.Rule(self, self._source_id("Schedule"), schedule=schedule))

    def on_queue(self, queue: sqs.IQueue) -> None:
        """The trigger becomes the queue's consumer."""
        queue.grant_consume_messages(self._handler.role)
        # One message at a time, so that a FIFO queue keeps its order when one has to wait.
        self._handler.function.add_event_source_mapping(
            self._source_id("Queue"),
            event_source_arn=queue.queue_arn,
            batch_size=1,
            report_batch_item_failures=True,
        )

    def task(self, scope: Construct, id: str, **props: Any) -> sfn.TaskStateBase:
        """A state that waits for the outcome. `props` are those of a JSONata `LambdaInvoke`."""
        if not self.node.try_find_child("Ended"):
            self._hear_of_ends()
        context = "$states.context"
        place = ("Execution.Id", "State.Name", "State.EnteredTime")
        payload = {
            "token": f"{{% {context}.Task.Token %}}",
            "place": [f"{{% {context}.{field} %}}" for field in place],
            "message": "{% $states.input %}",
        }
        task = tasks.LambdaInvoke.jsonata(
            scope,
            id,
            lambda_function=self._handler.function,
            integration_pattern=sfn.IntegrationPattern.WAIT_FOR_TASK_TOKEN,
            payload=sfn.TaskInput.from_object(payload),
            **props,
        )
        return task.add_retry(errors=_WORTH_RETRYING, interval=Duration.seconds(2), max_attempts=6)

    def _hear_of_ends(self) -> None:
        # The machines that will hold the task are not known yet. Only a task's token can end it.
        self._handler.allow(["states:SendTaskSuccess", "states:SendTaskFailure"], ["*"])
        own = {"user": [SERVICE_PREFIX + self._wiring.service], "agent": [self._wiring.target]}
        # A call that was accepted ends after its run does.
        ends = ["run.ended", *(["effect.settled", "effect.in_doubt"] if self._wiring.tool else [])]
        detail = events.RuleTargetInput.from_event_path("$.detail")
        events.Rule(
            self,
            "Ended",
            event_bus=self._bus,
            event_pattern=events.EventPattern(source=[SOURCE], detail_type=ends, detail=own),
            targets=[targets.SqsQueue(self._queue, message=detail)],
        )

    @cached_property
    def _queue(self) -> sqs.Queue:
        """Events wait here, so that a pause or a rate limit loses none."""
        redrive = sqs.DeadLetterQueue(queue=self._dead_letters, max_receive_count=MAX_RECEIVES)
        queue = self._new_queue("Events", dead_letter_queue=redrive)
        self.on_queue(queue)
        self._tell_the_function(queue_arn=queue.queue_arn)
        return queue

    def _new_queue(self, name: str, **props: Any) -> sqs.Queue:
        return sqs.Queue(
            self,
            name,
            encryption=sqs.QueueEncryption.SQS_MANAGED,
            enforce_ssl=True,
            retention_period=Duration.days(14),
            visibility_timeout=Duration.minutes(3),
            **props,
        )

    def _source_id(self, kind: str) -> str:
        self._sources += 1
        return f"{kind}{self._sources}"

    def _tell_the_function(self, **fields: str) -> None:
        self._wiring = self._wiring.but(**fields)
        variable = self._wiring.model_dump_json(exclude_defaults=True)
        self._handler.function.add_environment(TRIGGER_VARIABLE, variable)


def _check(runtime: Runtime, wiring: TriggerWiring) -> None:
    name, settings = wiring.name, runtime.settings
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,29}", name):
        raise DefinitionError(f"Rename the trigger {name!r}: up to 30 letters, digits, - and _.")
    try:
        caller = service_caller(wiring.service, settings)
    except Refused:
        raise DefinitionError(
            f"The trigger {name} acts as {wiring.service!r}. Declare that service, as in "
            f'services={{"{wiring.service}": {{"tenant": "acme"}}}}.'
        ) from None
    listed = [runtime.agents[each] for each in runtime.listed]
    fitting = {each.name: each for each in listed if each.has_model != bool(wiring.tool)}
    if not (target := fitting.get(wiring.target)):
        kind = "toolbox" if wiring.tool else "agent"
        raise DefinitionError(
            f"There is no {kind} {wiring.target!r}. Try: {', '.join(fitting) or 'none'}."
        )
    if wiring.tool and wiring.tool not in (tools := allowed_tools(target)):
        raise DefinitionError(
            f"{target.name} has no tool {wiring.tool!r}. Try: {', '.join(tools)}."
        )
    if not Catalog.of(listed, settings).admits(target, caller):
        raise DefinitionError(
            f"The {kind_of(target)} {target.name} admits only {' or '.join(target.groups)}. "
            f"Add one to the groups of the service {wiring.service}."
        )
    templates = wiring.model_dump(include={"prompt", "arguments", "reason", "reference", "key"})
    for path in paths_in(templates):
        if not PATH.fullmatch(path):
            raise DefinitionError(
                f"In the trigger {name}, {{{{ {path} }}}} is not a path. "
                "Write one as in {{ $.detail.order }}."
            )
    for field in ("reference", "key"):
        if templates[field] is not None and not any(paths_in(templates[field])):
            raise DefinitionError(
                f"The {field} of the trigger {name} would be the same for every message. "
                "Take it from the message, as in {{ $.detail.id }}."
            )
    text = wiring.model_dump_json(exclude_defaults=True)
    if Token.is_unresolved(text):
        raise DefinitionError(f"The templates of the trigger {name} cannot hold CDK tokens.")
    if len(text.encode()) > (room := MAX_OPTIONS_BYTES - options_bytes(settings)):
        raise DefinitionError(
            f"The templates of the trigger {name} can take {room} bytes. "
            "Move lasting text to the agent's instructions."
        )
