"""An agent's state machine, in Amazon States Language with JSONata. Pure.

Step Functions charges for each state that an execution enters. Most steps make one call, so a lone
call goes straight to a state of its tool. Any other list of calls goes through a Map, which enters
more states but invokes the same functions with the same requests and retries.
"""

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
CALLS, GRANTED_CALLS = "Run reads, check writes", "Run granted calls"
_SAME = "{% $states.input %}"
_PAYLOAD = "{% $states.result.Payload %}"
_LONE_CALL = "$states.input.calls[0]"
_HAS_SEVERAL_CALLS = "$count($states.input.calls) > 1"
_IS_GATED = "$states.input.gated"


def step_function_name(settings: Settings, step: str) -> str:
    return f"{settings.name_prefix}-{step}"


def definition(agent: Agent, settings: Settings, wiring: Wiring) -> State:
    tools = [tool for tool in reachable_tools(agent).values() if not tool.is_final_answer]
    # A tenant's published rule can make any of these wait.
    can_wait = [tool for tool in tools if not tool.why_it_cannot_wait]
    # Only the tools that the agent's own policy can hold get a state for their check, so that the
    # definition does not grow for the rare others. Those go through the Maps.
    gated = [tool for tool in can_wait if may_need_a_grant(agent.policy, tool)]
    what_next = [
        _rule(_next_is("end"), ENDED),
        _rule(_next_is("fail"), FAILED),
        _rule(_HAS_SEVERAL_CALLS, CALLS),
        *(_rule(f"{_IS_GATED} and {_calls(tool)}", _check_state(tool)) for tool in gated),
        _rule(_IS_GATED, CALLS),
        *(_rule(_calls(tool), _run_state(tool)) for tool in tools),
    ]

    def lone_call(tool: AnyTool, then: str) -> State:
        task = _call_task(agent, settings, wiring, tool, _LONE_CALL)
        return task | _even_unanswered(_SAME, then) | {"Next": then}

    states = {
        # The first model step gets the execution's input, and each later one gets a position.
        START: _converse(agent, settings, first=True, state=_SAME)
        | {"Catch": [_close_on_error(first=True)]},
        CONVERSE: _converse(agent, settings, first=False, state=_SAME)
        | {"Catch": [_close_on_error()]},
        "What next?": _choice(what_next, CONVERSE),
        **{_check_state(tool): lone_call(tool, GATE) for tool in gated},
        **{_run_state(tool): lone_call(tool, CONVERSE) for tool in tools},
        CALLS: _for_each_call(agent, settings, wiring, tools, "call")
        | {"MaxConcurrency": PARALLEL_CALLS, "Next": "Any to grant?" if can_wait else CONVERSE},
        **(_gate_states(agent, settings, wiring, can_wait, gated) if can_wait else {}),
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


def _check_state(tool: AnyTool) -> str:
    return f"Check {tool.name}"


def _run_state(tool: AnyTool) -> str:
    name = f"Run {tool.name}"
    return f"{name} (tool)" if name in (ENDED, FAILED) else name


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
    wiring: Wiring,
    can_wait: Sequence[AnyTool],
    gated: Sequence[AnyTool],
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
    for_procedures = [_rule(_next_is("checks"), CALLS), _rule(_IS_GATED, GRANTED_CALLS)]
    decided = [
        _rule(_next_is("wait"), "Wait for approvers"),
        *(for_procedures if loops else []),
        _rule(_HAS_SEVERAL_CALLS, GRANTED_CALLS),
        *(_rule(_calls(tool), _run_state(tool)) for tool in gated),
        _rule(_next_is("calls"), GRANTED_CALLS),
    ]
    return {
        "Any to grant?": _choice([_rule(_IS_GATED, GATE)], CONVERSE),
        GATE: _invoke(function, passing, GATE_RETRIERS)
        | {"Output": _PAYLOAD, "Catch": [_close_on_error()], "Next": "Decided?"},
        "Decided?": _choice(decided, CONVERSE),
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
        GRANTED_CALLS: _for_each_call(agent, settings, wiring, can_wait, "granted call")
        | {"MaxConcurrency": 1, "Next": "Any to grant?" if loops else CONVERSE},
    }


def _for_each_call(
    agent: Agent, settings: Settings, wiring: Wiring, tools: Sequence[AnyTool], noun: str
) -> State:
    """Tools with the same retries share a state here, or 200 of them would pass AWS's 1 MB.

    AWS wants every state's name to be unique in the whole machine, so each name has `noun` in it.
    """
    which, skip, item = f"Whose {noun}?", f"Skip the {noun}", "$states.input"
    rules, tasks = [], {}
    for tool in tools:
        task = _call_task(agent, settings, wiring, tool, item)
        if tool.delegate:
            name, assigned = f"{noun.capitalize()} {tool.name}", {}
        else:
            name = f"Deliver the {noun} (waits {task['Retry'][0]['MaxAttempts']} times)"
            assigned = {"Assign": {"tool_function": task["Arguments"]["FunctionName"]}}
            task["Arguments"]["FunctionName"] = "{% $tool_function %}"
        rules.append(_rule(_calls(tool, item), name) | assigned)
        tasks[name] = task | _even_unanswered({}, skip) | {"End": True}
    return {
        "Type": "Map",
        "Items": "{% $states.input.calls %}",
        "ItemProcessor": {
            "ProcessorConfig": {"Mode": "INLINE"},
            "StartAt": which,
            "States": {
                which: _choice(rules, skip) if rules else {"Type": "Pass", "Next": skip},
                **tasks,
                skip: {"Type": "Pass", "Output": {}, "End": True},
            },
        },
        "Output": _SAME,
        "Catch": [_close_on_error()],
    }


def _even_unanswered(output: State | str, then: str) -> State:
    """The run goes on past a call that gets no answer. The model step says what is true of it."""
    catch = {"ErrorEquals": ["States.ALL"], "Output": output, "Next": then}
    return {"Catch": [catch], "Output": output}


def _call_task(agent: Agent, settings: Settings, wiring: Wiring, tool: AnyTool, item: str) -> State:
    """`item` is an expression for the call's `ToolItem` or `ChildItem`."""
    if tool.delegate:
        return _child_task(wiring, tool.delegate, item)
    payload = {
        "agent": agent.name,
        "call": f"{{% {item}.call %}}",
        "phase": f"{{% {item}.phase %}}",
        "retried": "{% $states.context.State.RetryCount %}",
    }
    retriers = tool_retriers(tool, settings.lease_margin_seconds)
    return _invoke(tool_function_name(settings.name_prefix, tool.name), payload, retriers)


def _child_task(wiring: Wiring, agent: str, item: str) -> State:
    """Its name is its run's id, so it starts once. If it fails, the model step says so."""
    return {
        "Type": "Task",
        "Resource": "arn:aws:states:::states:startExecution.sync:2",
        "Arguments": {
            "StateMachineArn": wiring.machine_arn(agent),
            "Name": f"{{% {item}.child %}}",
            "Input": {
                "run": f"{{% {item}.call.tenant & '/' & {item}.child %}}",
                "AWS_STEP_FUNCTIONS_STARTED_BY_EXECUTION_ID": "{% $states.context.Execution.Id %}",
            },
        },
        "Retry": [_retry(retrier) for retrier in CHILD_RETRIERS],
    }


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


def _choice(rules: Sequence[State], default: str) -> State:
    """The first rule that holds decides."""
    return {"Type": "Choice", "Choices": rules, "Default": default}


def _rule(condition: str, target: str) -> State:
    return {"Condition": f"{{% {condition} %}}", "Next": target}


def _next_is(word: str) -> str:
    return f"$states.input.next = '{word}'"


def _calls(tool: AnyTool, item: str = _LONE_CALL) -> str:
    return f"{item}.call.tool = '{tool.name}'"


def _close_on_error(*, first: bool = False) -> State:
    output = {"first": first, "state": _SAME, "failure": "{% $states.errorOutput.Error %}"}
    return {"ErrorEquals": ["States.ALL"], "Output": output, "Next": CLOSE}
