"""An agent's state machine, in Amazon States Language with JSONata. Pure."""

from collections.abc import Sequence
from typing import Any

from ringi import Agent
from ringi.core.settings import Wiring, tool_function_name
from ringi.definitions.agents import has_procedures, reachable_tools
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.policy import may_need_a_grant
from ringi.loop.steps.retries import (
    CHILD_RETRIERS,
    CONVERSE_RETRIERS,
    DEFAULT_BACKOFF,
    GATE_RETRIERS,
    PARALLEL_CALLS,
    Retrier,
    tool_retriers,
)
from ringi_cdk.settings import Settings

State = dict[str, Any]

START, CONVERSE, GATE, CLOSE = "Start the run", "Converse", "Gate", "Close the run"
ENDED, FAILED = "Run ended", "Run failed"
_ANY_OTHER_TOOL = "Run any other tool"
_SAME = "{% $states.input %}"
_PAYLOAD = "{% $states.result.Payload %}"


def step_function_name(settings: Settings, step: str) -> str:
    return f"{settings.name_prefix}-{step}"


def definition(agent: Agent, settings: Settings, wiring: Wiring) -> State:
    tools = [tool for tool in reachable_tools(agent).values() if not tool.is_final_answer]
    # A tenant's published rule can make any call wait. The tools that only such a rule could hold
    # share one state, so that the definition does not grow for each of them.
    can_wait = [tool for tool in tools if not tool.why_it_cannot_wait]
    shared = [tool for tool in can_wait if _can_share_a_state(agent, settings, tool)]
    grantable = [
        tool
        for tool in tools
        if may_need_a_grant(agent.policy, tool) or (tool in can_wait and tool not in shared)
    ]
    has_gate = bool(grantable or shared)
    first = {f"Check {tool.name}" if tool.effect else tool.name: tool for tool in tools}
    second = {f"Run {tool.name}": tool for tool in grantable}
    states = {
        # The first model step gets the execution's input, and each later one gets a position.
        START: _converse(agent, settings, first=True, state=_SAME)
        | {"Catch": [_close_on_error(first=True)]},
        CONVERSE: _converse(agent, settings, first=False, state=_SAME)
        | {"Catch": [_close_on_error()]},
        "What next?": _choice({"calls": "Run reads, check writes", "fail": FAILED}, ENDED),
        "Run reads, check writes": _for_each_call(agent, settings, first, "call", wiring)
        | {"MaxConcurrency": PARALLEL_CALLS, "Next": "Any to grant?" if has_gate else CONVERSE},
        **(_gate_states(agent, settings, second, wiring, shared) if has_gate else {}),
        CLOSE: _converse(
            agent,
            settings,
            **{name: f"{{% $states.input.{name} %}}" for name in ("first", "state", "failure")},
        ),
        ENDED: {"Type": "Succeed", "Output": "{% $states.input.output %}"},
        FAILED: {
            "Type": "Fail",
            "Error": "{% $states.input.error %}",
            "Cause": "{% $states.input.cause %}",
        },
    }
    return {
        "Comment": f"The Ringi agent {agent.name}. Start it with a JSON object that has a prompt.",
        "QueryLanguage": "JSONata",
        "StartAt": START,
        "States": states,
    }


def _can_share_a_state(agent: Agent, settings: Settings, tool: AnyTool) -> bool:
    """The shared state works a function's name out, which it cannot do for a shortened one."""
    prefix = settings.name_prefix
    is_plain = tool_function_name(prefix, tool.name) == tool_function_name(prefix, "") + tool.name
    return is_plain and not may_need_a_grant(agent.policy, tool)


def _converse(agent: Agent, settings: Settings, **fields: str | bool) -> State:
    payload = {
        "agent": agent.name,
        "execution": "{% $states.context.Execution.Id %}",
        "started": "{% $states.context.Execution.StartTime %}",
    }
    task = _invoke(step_function_name(settings, "converse"), payload | fields, CONVERSE_RETRIERS)
    return task | {"Output": _PAYLOAD, "Next": "What next?"}


def _gate_states(
    agent: Agent,
    settings: Settings,
    tools: dict[str, AnyTool],
    wiring: Wiring,
    shared: Sequence[AnyTool],
) -> dict[str, State]:
    function = step_function_name(settings, "gate")
    position: State = {"run": "{% $states.input.run %}", "step": "{% $states.input.step %}"}
    wait = _invoke(
        function, position | {"token": "{% $states.context.Task.Token %}"}, GATE_RETRIERS
    )
    # A procedure needs no state of its own. The gate hands out its checks and then each of its
    # steps, and the machine comes back to the gate after each handout.
    loops = has_procedures(agent)
    passing = position | (
        {"procedures": True, "receipt": "{% $states.input.receipt %}"} if loops else {}
    )
    targets = {"wait": "Wait for approvers", "calls": "Run granted calls"}
    targets |= {"checks": "Run reads, check writes"} if loops else {}
    return {
        "Any to grant?": {
            "Type": "Choice",
            "Choices": [{"Condition": "{% $states.input.gated %}", "Next": GATE}],
            "Default": CONVERSE,
        },
        GATE: _invoke(function, passing, GATE_RETRIERS)
        | {"Output": _PAYLOAD, "Catch": [_close_on_error()], "Next": "Decided?"},
        "Decided?": _choice(targets, CONVERSE),
        # Whatever wakes it, the gate then reads the stored decisions.
        "Wait for approvers": wait
        | {
            "Resource": f"{wait['Resource']}.waitForTaskToken",
            "TimeoutSeconds": "{% $states.input.seconds %}",
            "Retry": [{"ErrorEquals": ["States.Timeout"], "MaxAttempts": 0}, *wait["Retry"]],
            "Catch": [
                {"ErrorEquals": ["States.Timeout"], "Output": _SAME, "Next": GATE},
                _close_on_error(),
            ],
            "Output": _SAME,
            "Next": GATE,
        },
        "Run granted calls": _for_each_call(agent, settings, tools, "granted call", wiring, shared)
        | {"MaxConcurrency": 1, "Next": "Any to grant?" if loops else CONVERSE},
    }


def _for_each_call(
    agent: Agent,
    settings: Settings,
    tools: dict[str, AnyTool],
    noun: str,
    wiring: Wiring,
    shared: Sequence[AnyTool] = (),
) -> State:
    """A call that gets no answer is skipped here. The model step says what is true of it."""
    which, skip = f"Whose {noun}?", f"Skip the {noun}"
    choices = [
        {"Condition": f"{{% $states.input.call.tool = '{tool.name}' %}}", "Next": _state_name(name)}
        for name, tool in tools.items()
    ]
    tasks = {
        _state_name(name): _child_task(wiring, tool.delegate)
        if tool.delegate
        else _tool_task(agent, settings, tool)
        for name, tool in tools.items()
    }
    if shared:
        tasks[_ANY_OTHER_TOOL] = _shared_task(agent, settings, shared)
    otherwise = _ANY_OTHER_TOOL if shared else skip
    return {
        "Type": "Map",
        "Items": "{% $states.input.calls %}",
        "ItemProcessor": {
            "ProcessorConfig": {"Mode": "INLINE"},
            "StartAt": which,
            "States": {
                which: {"Type": "Choice", "Choices": choices, "Default": otherwise}
                if choices
                else {"Type": "Pass", "Next": otherwise},
                **{
                    name: task
                    | {
                        "Catch": [{"ErrorEquals": ["States.ALL"], "Output": {}, "Next": skip}],
                        "Output": {},
                        "End": True,
                    }
                    for name, task in tasks.items()
                },
                skip: {"Type": "Pass", "Output": {}, "End": True},
            },
        },
        "Output": _SAME,
        "Catch": [_close_on_error()],
    }


def _state_name(name: str) -> str:
    """AWS wants every name to be unique in the whole machine, inside its Maps too."""
    return f"{name} (tool)" if name in (CONVERSE, GATE, ENDED, FAILED) else name


def _child_task(wiring: Wiring, agent: str) -> State:
    """Its name is its run's id, so it starts once. If it fails, the model step says so."""
    return {
        "Type": "Task",
        "Resource": "arn:aws:states:::states:startExecution.sync:2",
        "Arguments": {
            "StateMachineArn": wiring.machine_arn(agent),
            "Name": "{% $states.input.child %}",
            "Input": {
                "run": "{% $states.input.call.tenant & '/' & $states.input.child %}",
                "AWS_STEP_FUNCTIONS_STARTED_BY_EXECUTION_ID": "{% $states.context.Execution.Id %}",
            },
        },
        "Retry": [_retry(retrier) for retrier in CHILD_RETRIERS],
    }


def _tool_task(agent: Agent, settings: Settings, tool: AnyTool) -> State:
    payload = {
        "agent": agent.name,
        "call": "{% $states.input.call %}",
        "phase": "{% $states.input.phase %}",
        "retried": "{% $states.context.State.RetryCount %}",
    }
    retriers = tool_retriers(tool, settings.lease_margin_seconds)
    return _invoke(tool_function_name(settings.name_prefix, tool.name), payload, retriers)


def _shared_task(agent: Agent, settings: Settings, tools: Sequence[AnyTool]) -> State:
    """It has the retries of the slowest of its tools."""
    task = _tool_task(agent, settings, max(tools, key=lambda tool: tool.timeout))
    start = tool_function_name(settings.name_prefix, "")
    function = f"{{% '{start}' & $states.input.call.tool %}}"
    return task | {"Arguments": task["Arguments"] | {"FunctionName": function}}


def _retry(retrier: Retrier) -> State:
    return {
        "ErrorEquals": list(retrier.errors),
        "IntervalSeconds": retrier.interval_seconds,
        **({} if retrier.backoff == DEFAULT_BACKOFF else {"BackoffRate": retrier.backoff}),
        "MaxAttempts": retrier.max_retries,
        **({"JitterStrategy": "FULL"} if retrier.jitter else {}),
    }


def _invoke(function: str, payload: State, retriers: Sequence[Retrier]) -> State:
    return {
        "Type": "Task",
        "Resource": "arn:aws:states:::lambda:invoke",
        "Arguments": {"FunctionName": function, "Payload": payload},
        "Retry": [_retry(retrier) for retrier in retriers],
    }


def _choice(targets: dict[str, str], default: str) -> State:
    choices = [
        {"Condition": f"{{% $states.input.next = '{word}' %}}", "Next": target}
        for word, target in targets.items()
    ]
    return {"Type": "Choice", "Choices": choices, "Default": default}


def _close_on_error(*, first: bool = False) -> State:
    output = {"first": first, "state": _SAME, "failure": "{% $states.errorOutput.Error %}"}
    return {"ErrorEquals": ["States.ALL"], "Output": output, "Next": CLOSE}
