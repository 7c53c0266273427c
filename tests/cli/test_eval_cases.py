"""Cases of `ringi eval`, played through the real API and gate in this process."""

import tomllib

import httpx
import pytest
from pydantic import BaseModel, ValidationError

from ringi import (
    Agent,
    Deny,
    Effect,
    Policy,
    Review,
    Rule,
    Stage,
    Step,
    ToolError,
    anyone,
    procedure,
    tool,
)
from ringi.client import Client
from ringi.definitions.answer_tool import NAME
from ringi.gate.runs.record import run_key
from ringi_cli.evals.approvers import Approvers
from ringi_cli.evals.cases import Case
from ringi_cli.evals.player import Player
from ringi_cli.local.model import call, reply, say
from tests.harness.in_process import in_process

RAN = []


def must_exist(args, call):
    if args.order == "missing":
        raise ToolError("no_order", "There is no such order.")


@tool(read_only=True)
def read(order: str) -> dict[str, int]:
    """Read."""
    return {"yen": {"A": 500}[order], "items": 2}


@tool(effect=Effect(operation="tag", entity="order"), check=must_exist)
def tag(order: str) -> None:
    """Tag."""
    RAN.append("tag")


@tool()
def undeclared(order: str) -> None:
    """Do anything."""
    RAN.append("undeclared")


@tool(read_only=True, sends=True)
def send(order: str) -> None:
    """Send."""
    RAN.append("send")


@procedure(uses=[tag], on_failure="stop", check=anyone)
def tag_all(order: str) -> list[Step]:
    """Tag all."""
    return [Step(tag, order=order)]


@tool(effect=Effect(operation="pay", entity="order"), check=anyone)
def pay(order: str, yen: int) -> int:
    """Pay."""
    RAN.append(yen)
    return yen


class Verdict(BaseModel):
    label: str
    score: int


ROUTE = [Stage("lead", group="approvers", approvers=2), Stage("desk", group="operators")]
desk = Agent(
    name="desk",
    description="A desk.",
    instructions="Help.",
    tools=[read, tag, undeclared, send, tag_all, pay],
    policy=Policy(
        unattended=["tag", "tag_all"],
        approval_required=["pay"],
        rules=[
            Rule(pay, when=lambda args, _: args.yen > 9000, then=Deny("Too much.")),
            Rule(pay, when=lambda args, _: args.yen > 1000, then=Review("Large.", route=ROUTE)),
        ],
    ),
)
front = Agent(name="front", instructions="Help.", tools=desk.tools, policy=desk.policy)
boss = Agent(name="boss", instructions="Delegate.", delegates=[desk])
judge = Agent(name="judge", instructions="Judge.", answer=Verdict)


@pytest.fixture
def lab():
    RAN.clear()
    with in_process([front, boss, judge]) as world:
        yield world


def asking(lab, *calls):
    return lab.scripted(reply(*calls), say("Over."))


def play(lab, prompt, expected, *, agent="boss", allow_writes=False, **more):
    def client_of(user):
        client = Client("http://127.0.0.1", user)
        client._api._http._transport = httpx.MockTransport(lab._respond)
        return client

    def anyone_in(tenant):
        return [name for name, account in lab.accounts.items() if account.tenant == tenant]

    case = Case.model_validate({"prompt": prompt, **tomllib.loads(expected), **more})
    player = Player(client_of("customer-1"), Approvers(client_of, anyone_in), allow_writes)
    return player.play(1, case, agent)


def at_desk(lab, calls, expected, **options):
    return play(lab, asking(lab, *calls), expected, agent="front", **options)


@pytest.mark.parametrize("name", ["tag", "undeclared", "send", "tag_all"])
@pytest.mark.parametrize("delegated", [False, True])
def test_nothing_acts_unattended_unless_that_is_asked_for(lab, name, delegated):
    prompt, agent = asking(lab, call(name, order="A")), "front"
    if delegated:
        prompt, agent = asking(lab, call("ask_desk", task=prompt)), "boss"
    result = play(lab, prompt, 'status = "succeeded"', agent=agent)
    assert (result.fault, result.withheld, RAN) == (None, [name], [])

    result = play(lab, prompt, 'status = "succeeded"', agent=agent, allow_writes=True)
    assert (result.fault, result.withheld, RAN) == (None, [], [name.removesuffix("_all")])


@pytest.mark.parametrize(
    ("made", "expected", "fault"),
    [
        (call("read", order="A"), 'outcome = "ok", result = { yen = 500 }', None),
        (call("read", order="A"), "result = { yen = 5 }", "expected result.yen 5, got 500"),
        (call("read", order="B"), "arguments = {}", "expected success, got error (tool_failed)"),
        (call("read", order="B"), 'outcome = ["error", "ok"]', None),
        (call("read", order="B"), 'error = "no_order"', "expected no_order, got error"),
        (call("tag", order="missing"), "arguments = {}", "got error (no_order)"),
        (call("tag", order="A"), 'outcome = "created"', "Pass --allow-writes"),
        (call("pay", order="A", yen=9999), "arguments = {}", "got denied (denied_by_rule)"),
        (call("pay", order="A", yen=9999), 'outcome = "denied"', None),
        (call("pay", order="A", yen=5), "arguments = { yen = 5 }", None),
    ],
)
def test_a_call_passes_only_if_it_went_well_or_as_expected(lab, made, expected, fault):
    name = made.blocks[0]["toolUse"]["name"]
    result = at_desk(lab, [made], f'calls = [{{ tool = "{name}", {expected} }}]')
    assert fault in result.fault if fault else result.fault is None
    assert not RAN and not lab.user("approver-1").read("/v1/approvals")["items"]


def test_a_failing_call_fails_a_case_that_lists_no_calls_even_in_a_delegate(lab):
    prompt = asking(lab, call("ask_desk", task=asking(lab, call("read", order="B"))))
    assert "ask_desk: read: expected success" in play(lab, prompt, "answer_contains=['Over']").fault
    expected = 'calls = [{ tool = "ask_desk", calls = [{ tool = "read", outcome = "error" }] }]'
    assert play(lab, prompt, expected).fault is None


@pytest.mark.parametrize(
    ("yen", "decisions", "fault", "paid"),
    [
        (500, '"approve"', None, [500]),
        (500, '"reject"', None, []),
        (500, '{ decision = "send_back", comment = "Less." }', None, []),
        (500, '{ decision = "edit", arguments = { yen = 300 } }', None, [300]),
        (500, '"approve", "approve"', "Decision 2: nothing waits", [500]),
        (500, '{ decision = "approve", by = "customer-1" }', "Decision 1: ", []),
        (2000, '"approve", "approve", { decision = "approve", stage = "desk" }', None, [2000]),
        (2000, '"approve", "approve"', "expected success, got pending", []),
        (2000, '{ decision = "approve", stage = "desk" }', "what waits is pay at lead", []),
    ],
)
def test_it_plays_the_approvers(lab, yen, decisions, fault, paid):
    calls = f'calls = [{{ tool = "pay", arguments = {{ yen = {yen} }} }}]'
    result = at_desk(lab, [call("pay", order="A", yen=yen)], f"{calls}\ndecisions = [{decisions}]")
    assert fault in result.fault if fault else result.fault is None
    assert paid == RAN


@pytest.mark.parametrize(
    ("yens", "fault"), [([900], "expected yen 500, got 900"), ([500, 500], "got pay, pay")]
)
def test_it_approves_no_call_that_it_does_not_expect(lab, yens, fault):
    calls = [call("pay", order=f"A{number}", yen=yen) for number, yen in enumerate(yens)]
    expected = 'calls = [{ tool = "pay", arguments = { yen = 500 } }]\ndecisions = ["approve"]'
    assert fault in at_desk(lab, calls, expected).fault
    assert not RAN


def test_it_approves_a_delegates_call_only_if_that_is_listed(lab):
    prompt = asking(lab, call("ask_desk", task=asking(lab, call("pay", order="A", yen=5))))
    expected = 'decisions = ["approve"]\ncalls = [{ tool = "ask_desk"%s }]'
    assert ("List pay in" in play(lab, prompt, expected % "").fault, RAN) == (True, [])
    listed = expected % ', calls = [{ tool = "pay", outcome = "created" }]'
    assert (play(lab, prompt, listed).fault, RAN) == (None, [5])


def test_turns_share_a_session_and_a_fault_names_its_turn(lab):
    calls = [{"tool": "pay", "outcome": "replayed"}]
    then = [{"prompt": asking(lab, call("pay", order="A", yen=5)), "calls": calls}] * 2
    then[1] = then[1] | {"answer_contains": ["never said"]}
    expected = 'calls = [{ tool = "pay", outcome = "created" }]\ndecisions = ["approve"]'
    result = at_desk(lab, [call("pay", order="A", yen=5)], expected, then=then)
    assert (result.fault, RAN) == ("Turn 3: The answer lacks 'never said'.", [5])
    runs = lab.user("customer-1").read("/v1/runs")["items"]
    assert len({run["session_id"] for run in runs}) == 1
    assert result.tokens == sum(run["usage"]["total_tokens"] for run in runs)


def test_typed_output_is_compared_by_field(lab):
    prompt = lab.scripted(reply(call(NAME, label="late", score=1)))
    assert play(lab, prompt, 'output = { label = "late" }', agent="judge").fault is None
    wrong = play(lab, prompt, "output = { score = true }", agent="judge")
    assert wrong.fault == "Output: expected score true, got 1."


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('decisions = ["approve"]', "List the calls"),
        ('decisions = ["edit"]', "needs arguments"),
        ('decisions = ["send_back"]', "needs a comment"),
        ('calls = [{ tool = "a", outcome = "done" }]', "'created'"),
    ],
)
def test_a_case_that_cannot_be_played_is_refused(text, cause):
    with pytest.raises(ValidationError, match=cause):
        Case.model_validate({"prompt": "a", **tomllib.loads(text)})


def test_an_older_release_cannot_carry_on_a_run_that_withholds_writes(lab):
    user = lab.user("customer-1")
    for withhold, stored_format in ((True, 2), (False, 1)):
        prompt = asking(lab, call("pay", order="A", yen=5))
        run = user.ask(prompt, "front", withhold_writes=withhold)
        stored = lab.deployment.store.get(run_key("tenant-a", run["id"]))
        assert (stored.format(), stored.but(ended_at=1.0).format()) == (stored_format, 1)
