"""Where the generated definition takes each result of a model step or of the gate."""

import itertools
from datetime import timedelta

import pytest
from jsonata import Jsonata

from ringi import Agent, Effect, Policy, tool
from ringi.core.settings import Wiring, tool_function_name
from ringi.gate.calls.record import CallRef
from ringi.loop.steps.payloads import ChildItem, GrantedCalls, ProposedCalls, ToolItem
from ringi.loop.steps.retries import tool_retriers
from ringi_cdk.definition import definition
from ringi_cdk.settings import Settings
from tests.deploy.test_many_tools import write
from tests.procedures.company import Company


@tool(read_only=True, timeout=timedelta(seconds=1))
def look(order_id: str) -> str:
    """Look an order up."""
    return order_id


@tool(effect=Effect(operation="pay", entity="order_id"), timeout=timedelta(seconds=60))
def pay(order_id: str) -> str:
    """Pay."""
    return order_id


# Its function's name has to be shortened.
long_name = write(0)
TOOLS = {each.name: each for each in (look, pay, long_name)}
READER = Agent(name="reader", instructions="Read.", description="Reads.", tools=[look])
CLERK = Agent(
    name="clerk",
    instructions="Pay.",
    tools=list(TOOLS.values()),
    delegates=[READER],
    policy=Policy(approval_required=["pay", long_name.name]),
)
WIRING = Wiring.model_construct(name_prefix="ringi-dev", states_arn_prefix="arn")
POSITION = {"run": "tenant-a/1", "step": 1}


def evaluated(template, given, variables):
    if isinstance(template, dict):
        return {name: evaluated(each, given, variables) for name, each in template.items()}
    if not (isinstance(template, str) and template.startswith("{%")):
        return template
    context = {"State": {"RetryCount": 0}, "Execution": {"Id": "parent"}}
    bindings = variables | {"states": {"input": given, "context": context}}
    expression = Jsonata(template[2:-2])
    for name, value in bindings.items():
        expression.assign(name, value)
    value = expression.evaluate({})
    assert value is not None, f"AWS fails an expression that has no value: {template}"
    return value


class Walk:
    """Follows the definition from a Choice to the next model step or gate."""

    def __init__(self, result, *, agent=CLERK, tasks_fail=False):
        self.entered, self.tasks, self._tasks_fail = 0, [], tasks_fail
        start = "What next?" if isinstance(result, ProposedCalls) else "Decided?"
        states = definition(agent, Settings(), WIRING)["States"]
        self.reached, passed_on = self._follow(states, start, result.model_dump())
        assert passed_on == result.model_dump()

    def _follow(self, states, name, given):
        variables = {}
        while name and name not in ("Converse", "Gate"):
            state = way_out = states[name]
            self.entered += 1
            if state["Type"] == "Choice":
                rules = (r for r in state["Choices"] if evaluated(r["Condition"], given, {}))
                way_out = next(rules, {"Next": state["Default"]})
                variables |= way_out.get("Assign", {})
            elif state["Type"] == "Map":
                inner = state["ItemProcessor"]
                for item in evaluated(state["Items"], given, {}):
                    self._follow(inner["States"], inner["StartAt"], item)
            elif state["Type"] == "Task":
                self.tasks.append((evaluated(state["Arguments"], given, variables), state["Retry"]))
                way_out = state["Catch"][0] if self._tasks_fail else state
            given = evaluated(way_out.get("Output", given), given, variables)
            name = way_out.get("Next")
        return name, given


def ref(name, index=0):
    return CallRef(tenant="tenant-a", run_id="1", step=1, index=index, tool=name)


def items(names, phase):
    return [ToolItem(call=ref(name, index), phase=phase) for index, name in enumerate(names)]


def results(names):
    """Each result that hands these calls out, with the step that has to follow them."""
    yield ProposedCalls(**POSITION, calls=items(names, "run"), gated=False), "Converse"
    yield ProposedCalls(**POSITION, calls=items(names, "check"), gated=True), "Gate"
    word = "calls" if names else "converse"
    yield GrantedCalls(**POSITION, next=word, calls=items(names, "run")), "Converse"


@pytest.mark.parametrize("tasks_fail", [False, True])
@pytest.mark.parametrize("count", range(3))
def test_each_call_reaches_its_own_function_with_its_own_retries(count, tasks_fail):
    """A tool that was deployed after the execution began is skipped."""
    settings = Settings()
    for names in itertools.combinations([*TOOLS, "deployed_later"], count):
        for result, then in results(names):
            walk = Walk(result, tasks_fail=tasks_fail)
            known = [item for item in result.calls if item.call.tool in TOOLS]
            assert walk.reached == then
            for item, (arguments, retry) in zip(known, walk.tasks, strict=True):
                assert arguments == {
                    "FunctionName": tool_function_name(settings.name_prefix, item.call.tool),
                    "Payload": item.model_dump() | {"agent": "clerk", "retried": 0},
                }
                retriers = tool_retriers(TOOLS[item.call.tool], settings.lease_margin_seconds)
                assert [r["MaxAttempts"] for r in retry] == [r.max_retries for r in retriers]


def test_a_lone_call_enters_only_a_choice_and_its_tool():
    child = ProposedCalls(
        **POSITION, calls=[ChildItem(call=ref("ask_reader"), child="2")], gated=False
    )
    read, _ = next(results(["look"]))
    for result in (child, read, *(result for result, _ in results(["pay"]))):
        assert Walk(result).entered == 2


def test_a_child_starts_in_the_same_way_alone_and_beside_another_call():
    child = ChildItem(call=ref("ask_reader"), child="2")
    alone, beside = (
        Walk(ProposedCalls(**POSITION, calls=[child, *others], gated=False)).tasks[0]
        for others in ([], items(["look"], "run"))
    )
    assert alone == beside and alone[0]["Input"]["run"] == "tenant-a/2"


@pytest.mark.parametrize(("word", "phase"), [("calls", "run"), ("checks", "check")])
def test_a_procedures_lone_step_comes_back_to_the_gate(word, phase):
    calls = items(["create_account"], phase)
    handout = GrantedCalls(**POSITION, next=word, calls=calls, gated=True, receipt="r")
    walk = Walk(handout, agent=Company().agent())
    assert (walk.reached, len(walk.tasks)) == ("Gate", 1)
