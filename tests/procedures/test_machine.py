"""A procedure's use of the store and of the state machine, and gate steps that fail or repeat."""

import itertools
from unittest import mock

from ringi import AmountCap, Policy
from ringi.core.days import day_of
from ringi.core.storage.counters import read_totals
from ringi.core.storage.records import Key
from ringi.core.storage.store import Counter
from ringi.definitions.policy import MOST_STEPS
from ringi.definitions.procedures import MAX_STEPS, MAX_STEPS_IN_A_RUN, MOST_CALLS_BESIDE_PROCEDURES
from ringi.entrypoints.api.agents import toolbox_views
from ringi.entrypoints.mcp.calls import Calls
from ringi.gate.limits.amounts import tenant_total
from ringi.testing.driver import TaskFailed
from ringi.testing.sandbox import CUSTOMER
from tests.deploy import test_history as history
from tests.procedures.company import Company, accept, onboard, outcomes, pay_all, refuse


def test_100_steps_read_at_most_12_times_as_much_as_10(sandbox):
    def cost(steps):
        desk, read = sandbox(Company().agent()), []
        fetch = desk._store._fetch

        def noting(request):
            read.append(items := list(fetch(request)))
            return iter(items)

        with mock.patch.object(desk._store, "_fetch", noting):
            assert outcomes(desk.approve(pay_all(desk, [1] * steps))) == ["created"] * steps
        return len(read), sum(map(len, read)), len(str(read))

    assert all(many <= 12 * few for few, many in zip(cost(10), cost(MAX_STEPS), strict=True))


def failing_once(desk, number, *, after):
    """Make the gate's commit with this number end its function, just before or after it lands."""
    commit, take_step, seen, in_gate = desk._store.commit, desk._engine._take_step, [], []

    def noting(task, retried):
        in_gate[:] = [True] * (task.kind == "gate")
        try:
            return take_step(task, retried)
        finally:
            in_gate.clear()

    def failing(changes):
        seen.extend(in_gate)
        is_due = in_gate and len(seen) == number
        if after or not is_due:
            commit(changes)
        if is_due:
            raise TaskFailed("Runtime.ExitError")

    desk._store.commit, desk._engine._take_step = failing, noting
    return seen


def test_the_gate_may_die_before_or_after_any_of_its_commits(sandbox):
    company = Company(amount_caps={"order_laptop": AmountCap(amount=lambda _: 7, per_tenant=7)})
    company.faults["grant_licence"] = refuse
    desk = sandbox(company.agent())
    plain = desk._store.commit, desk._engine._take_step
    for number, after in ((n, after) for n in itertools.count(1) for after in (False, True)):
        company.log.clear()
        desk._store.commit, desk._engine._take_step = plain
        commits = failing_once(desk, number, after=after)
        run = desk.approve(onboard(desk, f"E-{number}-{after}"))
        assert outcomes(run) == ["undone", "error", "not_run"]
        assert company.done == ["create_account", "close_account"]
        if len(commits) < number:
            break
    total = Key(
        Counter, tenant_total("tenant-a", "order_laptop"), day_of(desk._engine.now(), desk._options)
    )
    assert (number > 10, read_totals(desk._store, [total])[total]) == (True, 0)


def test_an_mcp_client_hears_how_far_a_halted_procedure_has_come(sandbox):
    company = Company()
    company.faults["grant_licence"] = accept
    toolbox = company.toolbox()
    office = sandbox(toolbox)
    office.approve(office.call("onboard", {"employee": "E-7"}))
    calls = Calls(office._deployment, CUSTOMER, toolbox, "http://127.0.0.1", wait_until=0)
    answer = calls.answer("onboard", {"employee": "E-7"})
    assert (answer.outcome, answer.is_error) == ("under_way", False)
    assert [step["outcome"] for step in answer.result["steps"]] == [
        "created",
        "accepted",
        "pending",
    ]
    office.settle("PO-1", happened=True, result="L-1")
    assert calls.answer("onboard", {"employee": "E-7"}).outcome == "created"


def events_of_steps(steps, retries):
    """Every step is checked and run, and so is its undo. Each of the two halts the run once."""
    states = history.states_with_maps(Company().agent())

    def total(*names):
        return sum(history.events(states[name], retries) for name in names)

    inner = states[history.MAPS[1]]["ItemProcessor"]["States"]
    [rule] = (r for r in inner["Whose granted call?"]["Choices"] if "'create_account'" in str(r))
    names = ("Whose granted call?", rule["Next"])
    delivery = history.ITERATION + sum(history.events(inner[name], retries) for name in names)
    handout = delivery + total("Gate", "Decided?", history.MAPS[1], "Any to grant?")
    return steps * (delivery + 4 * handout), steps * 2 * total(*history.WAIT)


def test_a_procedure_of_100_steps_fits_even_if_each_halts_twice_and_every_task_is_retried_twice():
    run = history.longest_history(Policy().max_steps, Policy().max_tool_calls, 2)
    assert run + sum(events_of_steps(MAX_STEPS, 2)) < history.LIMIT


def test_the_most_steps_of_a_run_fit_in_the_longest_run_that_a_policy_allows():
    work, _ = events_of_steps(MAX_STEPS_IN_A_RUN, 0)
    assert (
        history.longest_history(MOST_STEPS, MOST_CALLS_BESIDE_PROCEDURES, 0) + work < history.LIMIT
    )


def test_a_listing_offers_only_the_tools_that_a_caller_can_name(sandbox):
    [view] = toolbox_views(sandbox(Company().toolbox())._deployment, CUSTOMER)
    assert [(tool.name, tool.writes) for tool in view.tools] == [
        ("onboard", True),
        ("pay_all", True),
    ]
    assert {"create_account", "close_account"} < {tool.name for tool in view.used_tools}
