"""Rules, checks, keys, caps, lookups and approvers all see the values that take effect."""

import re
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path
from unittest import mock

import pytest
from pydantic import Field

from ringi import Agent, AmountCap, Checked, Deny, Effect, Policy, Rule, anyone, mcp_tool, tool
from ringi.gate.ledger.entry import entry_key
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.ledger.known_operations import KnownOperations
from ringi.testing import call
from ringi_cli.commands.projects import pin
from tests.kit.mcp_server import Recorder

NAMES = ["schema", "json", "root", "copy", "keys", "model_copy", "model_dump", "dry-run", "顧客 名"]


def agent_with(write, **policy):
    return Agent(name="helper", instructions="Help.", tools=[write], policy=Policy(**policy))


def watched(see):
    """The options and the policy of a write each of whose functions calls `see(who, args)`."""

    def seeing(who, returns):
        def function(args, *_):
            see(who, args)
            return returns

        return function

    effect = Effect(operation="act", entity=seeing("entity", "it"), lookup=seeing("lookup", "done"))
    cap = AmountCap(amount=seeing("cap", 1), per_caller=9)

    def agent(write):
        rule = Rule(write, when=seeing("rule", False), then=Deny("Never."))
        return agent_with(
            write, unattended=[write.name], rules=[rule], amount_caps={write.name: cap}
        )

    return {"effect": effect, "check": seeing("check", None)}, agent


def test_every_function_sees_the_stored_form_whatever_the_others_do_to_theirs(sandbox):
    seen = set()

    def see(who, args):
        seen.add((who, args.at.isoformat(), str(args.price), *args.tags))
        args.tags.append(who)

    options, agent = watched(see)

    @tool(**options)
    def book(at: datetime, price: Decimal, tags: list[str] = Field(["new"])) -> str:  # noqa: B008
        """Book, and lose the answer."""
        seen.add(("tool", at.isoformat(), str(price), *tags))
        tags.append("tool")
        raise TimeoutError

    desk = sandbox(agent(book))
    desk.ask("Book.", [call("book", at="2027-04-01T10:00:00+09:00", price="1.50"), "Done."])
    desk.advance(timedelta(minutes=5))
    everyone = ("rule", "check", "entity", "cap", "tool", "lookup")
    assert seen == {(who, "2027-04-01T01:00:00+00:00", "1.5", "new") for who in everyone}


@pytest.fixture
def served(tmp_path):
    """Makes the MCP tool `purge` of a server that records the arguments which it is sent."""
    with Recorder() as server:

        def make(properties, **declared):
            server.properties = properties
            pin(server.url, ["purge"], tmp_path / "pins.json")
            return mcp_tool("purge", url=server.url, pins=tmp_path / "pins.json", **declared)

        server.tool = make
        yield server


def test_an_mcp_argument_reads_as_its_value_whatever_its_name(sandbox, served):
    seen = {}
    options, agent = watched(
        lambda who, args: seen.update({who: [(getattr(args, n), args[n]) for n in NAMES]})
    )
    served.fails = True
    desk = sandbox(agent(served.tool({name: {} for name in NAMES}, **options)))
    arguments = {name: name.upper() for name in NAMES}
    desk.ask("Purge.", [call("purge", **arguments), "Done."])
    desk.advance(timedelta(minutes=5))
    values = [(value, value) for value in arguments.values()]
    assert seen == dict.fromkeys(("rule", "check", "entity", "cap", "lookup"), values)
    assert served.received == [arguments]


@pytest.mark.parametrize("name", ["schema", "dry-run"])
def test_an_entity_may_name_any_mcp_argument(sandbox, served, name):
    effect = Effect(operation="purge", entity=name)
    purge = served.tool({name: {"default": "sales"}}, effect=effect, check=anyone)
    run = sandbox(agent_with(purge, unattended=["purge"])).ask("Go.", [call("purge"), "Done."])
    assert run.calls[0].key == "tenant-a:sales:purge-v1"


def test_a_rule_and_an_approver_see_a_servers_default_and_it_is_sent(sandbox, served):
    purge = served.tool({"table": {"default": "billing"}, "days": {"default": 30}})
    rule = Rule(purge, when=lambda args, _: args.table == "billing", then=Deny("No."))
    desk = sandbox(agent_with(purge, rules=[rule]))
    run = desk.ask("Go.", [call("purge"), call("purge", table="logs"), "Done."])
    assert desk.approvals(run)[0].arguments == {"table": "logs", "days": 30}
    assert [each.outcome for each in desk.approve(run).calls] == ["denied", "created"]
    assert served.received == [{"table": "logs", "days": 30}]


REGIONAL = {"table": {}, "rows": {}, "region": {"default": "jp"}, "force": {"default": False}}
BY_REGION = Effect(operation="purge", entity=lambda args: f"{args.region or 'us'}/{args.table}")


def purging(**arguments):
    return [call("purge", table="logs", **arguments), "Done."]


def as_release_0_1_0():
    """It stored and sent the arguments as the model wrote them."""
    return mock.patch(
        "ringi.definitions.external.pins.with_defaults", lambda _, arguments: arguments
    )


@pytest.fixture
def upgraded(sandbox, served):
    def make(**declared):
        purge = served.tool(REGIONAL, trusted=True, **declared)
        desk = sandbox(agent_with(purge))

        def ask(**arguments):
            run = desk.ask("Go.", purging(**arguments))
            return (desk.approve(run) if run.status == "waiting" else run).calls[0].outcome

        return desk, ask

    return make


@pytest.mark.parametrize("effect", [Effect(operation="purge", entity="table"), BY_REGION])
@pytest.mark.parametrize("written", [{}, {"force": False}])
def test_a_write_stored_without_its_defaults_still_replays_and_conflicts(
    upgraded, served, effect, written
):
    _, ask = upgraded(effect=effect)
    with as_release_0_1_0():
        assert ask(**written) == "created"
    assert [ask(**written), ask(region="jp"), ask(rows=5)] == ["replayed", "replayed", "conflict"]
    assert len(served.received) == 1


@pytest.mark.parametrize(
    ("effect", "stored_format"), [(Effect(operation="purge", entity="table"), 1), (BY_REGION, 2)]
)
def test_a_key_that_holds_a_default_stops_a_rollback(upgraded, effect, stored_format):
    desk, ask = upgraded(effect=effect)
    assert ask() == "created"
    assert desk._deployment.store.latest(KnownOperations()).format() == stored_format


def test_a_key_that_only_looks_like_an_earlier_one_is_left_to_its_own_call(upgraded):
    _, ask = upgraded(effect=BY_REGION)
    assert [ask(region="us"), ask(), ask()] == ["created", "created", "replayed"]


def test_a_keyless_write_that_was_in_doubt_without_its_defaults_stays_held(upgraded, served):
    _, ask = upgraded()
    served.fails = True
    with as_release_0_1_0():
        assert ask() == "in_doubt"
    served.fails = False
    assert (ask(), len(served.received)) == ("in_doubt", 1)


def test_a_repeatable_write_is_not_done_again_by_a_run_that_spans_the_upgrade(upgraded, served):
    effect = Effect(operation="purge", entity="table", repeatable=True)
    desk, _ = upgraded(effect=effect, check=lambda *_: Checked(version=len(served.received)))
    with as_release_0_1_0():
        other = call("purge", table="other")
        run = desk.approve(desk.ask("Go.", [purging()[0], other, *purging()]))
    # The call that waited was put to the approver without its defaults, so it does not run.
    ended = [(each.outcome, each.error) for each in desk.approve(run).calls]
    assert ended == [("created", None), ("denied", "definition_changed"), ("replayed", None)]
    assert served.received == [{"table": "logs"}]


def test_an_older_write_without_its_defaults_does_not_hide_a_repeat_of_the_latest(upgraded, served):
    effect = Effect(operation="purge", entity="table", repeatable=True)
    desk, ask = upgraded(effect=effect, check=lambda *_: Checked(version=len(served.received)))
    with as_release_0_1_0():
        ask()
    run = desk.approve(desk.ask("Go.", [purging()[0], *purging()]))
    assert [each.outcome for each in run.calls] == ["created", "replayed"]


def test_a_write_stored_without_its_defaults_is_known_after_its_erasure(upgraded, served):
    desk, ask = upgraded(effect=Effect(operation="purge", entity="table"))
    with as_release_0_1_0():
        ask()
    entry = desk._store.get(entry_key(EffectKey.parse("tenant-a:logs:purge-v1")))
    desk._store.commit([entry.emptied()])
    assert ([ask(), ask(rows=5)], len(served.received)) == (["replayed", "conflict"], 1)


@pytest.mark.parametrize(
    ("at", "outcome"),
    [
        ("2027-04-01T08:00:00+09:00", "created"),
        ("2027-03-31T23:00:00Z", "created"),
        ("2027-04-01T21:00:00+09:00", "denied"),
        ("2027-04-01T13:00:00Z", "denied"),
        ("2027-04-01T10:00:00", "error"),
    ],
)
def test_the_documented_rule_about_local_hours(sandbox, at, outcome):
    page = (Path(__file__).parents[2] / "docs" / "agents.md").read_text(encoding="utf-8")
    example = {}
    exec(re.search(r"### A rule about local hours.*?```python\n(.*?)```", page, re.S)[1], example)
    run = sandbox(example["rooms"]).ask("Book.", [call("book_room", room="A", at=at), "Done."])
    assert run.calls[0].outcome == outcome
