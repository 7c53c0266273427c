"""Settlements from a machine: late, early, repeated, contradicting, and for the wrong claim."""

import itertools
import json
import re
from dataclasses import replace
from datetime import timedelta

import pytest

from ringi import Accepted, Agent, Effect, Failed, Policy, anyone, tool
from ringi.core.audit_events import read_trail
from ringi.core.errors import Refused
from ringi.definitions.agents import allowed_tools
from ringi.entrypoints.mcp.answers import Teller
from ringi.entrypoints.triggers import tasks
from ringi.entrypoints.triggers.trigger import TriggerWiring, fire
from ringi.entrypoints.webhooks import serve_settlement
from ringi.gate.ledger.acceptance import accept
from ringi.gate.ledger.claim_names import EarlySettlement
from ringi.gate.ledger.entry import entry_key
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.ledger.known_operations import KnownOperations
from ringi.loop.agent_run import agent_run_key
from ringi.loop.conversation.turns import read_turn
from ringi.operations.notifications.messages import TYPES
from ringi.operations.settlements import Settler
from ringi.testing import call
from tests.later.vendor import WITHIN, Receipt, Vendor, lose_the_answer, pay, receipt

HOUR = timedelta(hours=1)
BANK = Settler(name="grant:bank", tools=("pay",))


def send(desk, settler=BANK, **fields):
    event = {"tenant": "tenant-a", "tool": "pay", "happened": True} | fields
    answer = serve_settlement(desk._deployment, settler, event)
    return answer.get("outcome") or answer["code"]


def states(desk):
    return [each.state for each in desk.effects()]


def events(desk, run):
    trail = read_trail(desk._store, "tenant-a", run.id)
    return [event for event in trail if event.type.startswith("effect.")]


@pytest.fixture
def vendor():
    return Vendor()


@pytest.fixture
def desk(sandbox, vendor):
    return sandbox(vendor.agent, vendor.toolbox)


def test_a_settlement_reaches_the_run_its_repeat_and_the_models_next_turn(desk, vendor):
    first, repeat = pay(desk), pay(desk)
    assert desk.settle("T-1", happened=True, result=Receipt(**receipt())).outcome == "settled"
    first, repeat = desk.refresh(first), desk.refresh(repeat)
    assert (first.calls[0].outcome, first.calls[0].result) == ("created", receipt())
    assert "Done: pay" in first.answer
    assert repeat.calls[0].outcome == "replayed"
    [effect] = desk.effects()
    assert (effect.settled_by, effect.reference) == ("service", "T-1")

    heard = []
    model = desk._engine.model
    model.converse = lambda *a, ask=model.converse, **k: heard.append((a, k)) or ask(*a, **k)
    desk.ask("Is it paid?", "Yes.", session_id=first.session_id)
    assert "R-1" in json.dumps(heard, default=repr)
    assert len(vendor.sent) == 1


def test_a_toolboxs_caller_reads_the_outcome_from_the_same_run(desk):
    run = desk.approve(desk.call("pay", {"invoice": "INV-1", "yen": 700}))
    assert run.calls[0].outcome == "accepted"
    desk.settle("T-1", happened=False, message="The account is closed.")
    [failed] = desk.refresh(run).calls
    assert (failed.error, failed.message) == ("not_performed", "The account is closed.")


def test_a_failure_frees_the_amount_once_however_often_it_comes(desk):
    pay(desk, yen=6000)
    assert [send(desk, reference="T-1", happened=False) for _ in range(2)] == [
        "settled",
        "repeated",
    ]
    assert pay(desk, yen=6000).calls[0].outcome == "accepted"
    assert pay(desk, "INV-2", 6000).calls[0].error == "amount_cap"


@pytest.mark.parametrize("name", ["reference", "idempotency_key"])
def test_a_settlement_applies_only_to_its_own_claim(desk, vendor, name):
    pay(desk)
    first = {name: "T-1" if name == "reference" else vendor.sent[0]}
    send(desk, **first, happened=False)
    pay(desk)
    assert send(desk, **first, happened=False) == "repeated"
    assert send(desk, **first, happened=True) == "contradicted"
    assert [(e.state, e.needs_operator) for e in desk.effects()] == [("accepted", True)]


def test_a_reference_that_two_claims_were_given_settles_neither(desk, vendor):
    vendor.reference = lambda: "INV-1"
    pay(desk)
    send(desk, reference="INV-1", happened=False)
    pay(desk)
    assert send(desk, reference="INV-1", happened=False) == "ambiguous_reference"
    assert states(desk) == ["accepted"]
    assert send(desk, idempotency_key=vendor.sent[1]) == "settled"


@pytest.mark.parametrize("other", [{"happened": False}, {"result": receipt(yen=7000)}])
def test_a_contradiction_is_refused_and_the_operators_are_told_once(desk, other):
    run = pay(desk)
    send(desk, reference="T-1", result=receipt())
    assert send(desk, reference="T-1") == "repeated"
    assert [send(desk, reference="T-1", **other) for _ in range(2)] == ["contradicted"] * 2
    [effect] = desk.effects()
    assert (effect.state, effect.result, effect.needs_operator) == ("done", receipt(), True)
    assert effect.contradiction.by == "grant:bank"
    assert [e.type for e in events(desk, run)].count("effect.contradicted") == 1


ORDERS = [order for n in (1, 2, 3) for order in itertools.product([True, False], repeat=n)]


@pytest.mark.parametrize("name", ["reference", "idempotency_key"])
def test_the_first_settlement_stands_wherever_the_tools_return_falls(desk, vendor, name):
    cases = [(order, early) for order in ORDERS for early in range(len(order) + 1)]
    for number, (order, early) in enumerate(cases):
        answers = []

        def deliver(part, answers=answers):
            value = vendor.reference() if name == "reference" else vendor.sent[-1]
            answers.extend(send(desk, **{name: value}, happened=each) for each in part)

        desk._store.clear()
        vendor.meanwhile = lambda call, part=order[:early], deliver=deliver: deliver(part)
        run = pay(desk, f"INV-{number}")
        deliver(order[early:])
        [effect] = desk.effects()
        assert effect.state == ("done" if order[0] else "failed"), (order, early)
        assert desk.refresh(run).calls[0].outcome == ("created" if order[0] else "error")
        assert [each == "contradicted" for each in answers] == [e != order[0] for e in order]
        assert effect.needs_operator == (len(set(order)) == 2)


def test_an_early_failure_frees_nothing_while_a_request_may_still_land(sandbox):
    desk = sandbox((vendor := Vendor(lands_within=HOUR)).agent)

    def fail_and_crash(call):
        assert send(desk, idempotency_key=call.idempotency_key, happened=False) == "kept"
        lose_the_answer(call)

    vendor.meanwhile = fail_and_crash
    pay(desk)
    desk.advance(HOUR / 2)
    assert states(desk) == ["in_doubt"]
    desk.advance(HOUR)
    assert [(each.state, each.settled_by) for each in desk.effects()] == [("failed", "service")]


def test_a_tool_that_returns_a_result_after_an_early_failure_is_believed(desk, vendor):
    def fail_and_succeed(call):
        send(desk, idempotency_key=call.idempotency_key, happened=False)
        return receipt()

    vendor.meanwhile = fail_and_succeed
    pay(desk)
    assert [(each.state, each.needs_operator) for each in desk.effects()] == [("done", True)]


def test_a_settlement_from_before_the_claim_is_not_applied_to_it(desk):
    assert send(desk, reference="T-1", happened=False) == "kept"
    assert pay(desk).calls[0].outcome == "accepted"
    assert send(desk, reference="T-1") == "settled"


def test_the_idempotency_key_finds_an_effect_whose_reference_was_lost(desk, vendor):
    vendor.meanwhile = lose_the_answer
    pay(desk)
    assert send(desk, idempotency_key=vendor.sent[0]) == "settled"
    assert states(desk) == ["done"]


def test_an_overdue_effect_can_still_be_settled_and_each_step_reaches_the_bus(desk):
    run = pay(desk)
    desk.advance(WITHIN)
    assert send(desk, reference="T-1") == "settled"
    told = events(desk, run)[1:]
    assert [TYPES[e.type] for e in told] == ["effect.accepted", "effect.in_doubt", "effect.settled"]
    # The stream's filter picks events by the end of their ids.
    assert all(event.id.endswith(f"/{event.type}") for event in told)
    assert told[-1].actor.user == "grant:bank"


def test_a_write_that_returns_failed_is_not_done(desk, vendor):
    vendor.meanwhile = lambda call: Failed("Closed.")
    assert (pay(desk).calls[0].message, states(desk)) == ("Closed.", ["failed"])


@pytest.mark.parametrize(
    ("settler", "fields", "code"),
    [
        (BANK.but(tools=("other",)), {}, "not_permitted"),
        (BANK.but(tenant="tenant-b"), {}, "not_permitted"),
        (BANK, {"tenant": "tenant-b"}, "kept"),
        (BANK, {"tenant": None}, "invalid_request"),
        (BANK, {"reference": None, "idempotency_key": "0" * 32}, "not_found"),
        (BANK, {"idempotency_key": "0" * 32}, "invalid_request"),
        (BANK, {"reference": " "}, "invalid_request"),
        (BANK, {"happened": "false"}, "invalid_request"),
        (BANK, {"happened": False, "result": receipt()}, "invalid_request"),
        (BANK, {"result": float("nan")}, "invalid_request"),
        (BANK, {"result": {"yen": 700}}, "invalid_result"),
        (BANK, {"result": receipt(receipt_id="x" * 11_000)}, "too_large"),
    ],
)
def test_a_settlement_that_is_not_allowed_or_not_valid_changes_nothing(desk, settler, fields, code):
    pay(desk)
    assert send(desk, settler, **{"reference": "T-1"} | fields) == code
    assert states(desk) == ["accepted"]


def test_the_sandbox_raises_what_the_route_would_refuse(desk):
    pay(desk)
    desk.settle("T-1", happened=True)
    with pytest.raises(Refused, match="contradicted"):
        desk.settle("T-1", happened=False)


def test_a_triggers_task_waits_for_the_settlement_even_as_a_repeat(sandbox, vendor, monkeypatch):
    heard = {}
    monkeypatch.setattr(tasks, "finish_task", lambda t, out: heard.update({t: json.loads(out)}))
    monkeypatch.setattr(tasks, "fail_task", lambda t, error, cause: heard.update({t: error}))
    desk = sandbox(vendor.toolbox, services={"batch": {"tenant": "tenant-a", "trusted": True}})
    wiring = TriggerWiring(name="Bills", service="batch", target="bills", tool="pay")

    def tell_of(run_id):
        tasks.answer_waiting(desk._deployment, wiring, "tenant-a", run_id)

    for token in ("first", "repeat"):
        task = tasks.TaskEvent(token=token, place=[token], message={"invoice": "A", "yen": 1})
        tasks.serve_task(desk._deployment, wiring, task)
        desk._engine.run_until_quiet()
        desk.advance(HOUR)
        tell_of(fire(desk._deployment, wiring, task.message, [token, task.message]).id)
    assert heard == {}
    desk.settle("T-1", happened=True)
    tell_of(desk.effects()[0].run_id)
    assert {t: out["outcome"] for t, out in heard.items()} == {
        "first": "created",
        "repeat": "replayed",
    }


def test_erasure_leaves_nothing_that_a_settlement_said_and_the_reference_still_settles(desk):
    pay(desk)
    send(desk, reference="T-1", result=receipt())
    send(desk, reference="T-1", result=receipt(receipt_id="R-2"))
    key = entry_key(EffectKey.parse(desk.effects()[0].key))
    desk._store.commit([desk._store.get(key).emptied()])
    assert send(desk, reference="T-1", result=receipt()) == "repeated"
    assert send(desk, reference="T-1", happened=False, message="R-3 bounced.") == "contradicted"
    assert not re.search("[RT]-[0-9]", desk._store.get(key).model_dump_json())


@pytest.mark.parametrize("overdue", [False, True])
def test_release_0_1_0_can_neither_be_deployed_nor_read_an_accepted_entry(desk, overdue):
    pay(desk)
    desk.advance(WITHIN if overdue else HOUR)
    entry = desk._store.get(entry_key(EffectKey.parse(desk.effects()[0].key)))
    assert (entry.format(), desk._store.latest(KnownOperations()).format()) == (2, 2)


@pytest.mark.parametrize("is_overtaken", ["the acceptance", "the settlement"])
def test_a_settlement_that_races_the_tools_return_is_not_lost(
    desk, vendor, monkeypatch, is_overtaken
):
    commit, raced = desk._store.commit, []

    def racing(changes):
        early = next((each for each in changes if isinstance(each, EarlySettlement)), None)
        if early and not raced:
            raced.append(True)
            overtake()
        commit(changes)

    def overtake():
        if is_overtaken == "the acceptance":
            send(desk, reference="T-1")
        else:
            entry = desk._store.get(entry_key(EffectKey.parse(desk.effects()[0].key)))
            accept(desk._deployment, vendor.tool.effect, entry, Accepted("T-1"))

    monkeypatch.setattr(desk._store, "commit", racing)
    if is_overtaken == "the settlement":
        vendor.meanwhile = lambda call: send(desk, reference="T-1") and None
    assert (pay(desk).calls[0].outcome, raced) == ("created", [True])


def test_an_mcp_client_is_told_that_it_is_under_way_and_that_is_no_error(desk):
    view = desk.approve(desk.call("pay", {"invoice": "INV-1", "yen": 700}))
    run = desk._store.get(agent_run_key("tenant-a", view.id))

    def answer():
        return Teller(run, "", "get_outcome").answer(read_turn(desk._store, run), None)

    assert (answer().outcome, answer().is_error) == ("accepted", False)
    assert "get_outcome" in answer().message
    desk.settle("T-1", happened=True, result=receipt())
    assert (answer().outcome, answer().result) == ("created", receipt())


def test_the_user_hears_of_a_delegates_accepted_write_and_of_its_outcome(sandbox, vendor):
    clerk = replace(vendor.agent, description="Pays.")
    desk = sandbox(Agent(name="lead", instructions="Lead.", delegates=[clerk]))
    [delegation] = allowed_tools(desk._agent)
    script = {
        "lead": [call(delegation, task="Pay."), "It is paid."],
        "clerk": [call("pay", invoice="INV-1", yen=700), "Paid."],
    }
    run = desk.ask("Pay it.", script)
    assert "Accepted, and under way: pay" in run.answer
    desk.settle("T-1", happened=False)
    assert "Confirmed as not done: pay" in desk.refresh(run).answer


def test_an_undo_that_is_accepted_counts_only_once_it_is_settled(sandbox):
    @tool(effect=Effect(operation="close", entity="name"), check=anyone)
    def close(name: str) -> str | Accepted:
        """Close."""
        return Accepted("C-1")

    @tool(effect=Effect(operation="open", entity="name", undo=close), check=anyone)
    def open_account(name: str) -> str:
        """Open."""
        return "Open."

    policy = Policy(unattended=["open_account"])
    desk = sandbox(Agent(name="it", instructions="Help.", tools=[open_account], policy=policy))
    key = desk.ask("Open it.", [call("open_account", name="a"), "OK."]).calls[0].key
    assert desk.approve(desk.undo(key)).calls[0].outcome == "accepted"
    desk.advance(HOUR)
    assert desk.effects()[0].undone_at is None
    desk.settle("C-1", happened=True, result="Closed.")
    assert desk.effects()[0].undone_at
