"""A slice of `make explore`, and checks of the explorer itself."""

from dataclasses import replace

import pytest

from tests.effects import test_store_contract as contract
from tests.explore import people
from tests.explore.__main__ import main
from tests.explore.exploring import explore, machine_of
from tests.explore.machine import Machine
from tests.explore.requests import Commit
from tests.explore.search import Search
from tests.explore.states import Raised
from tests.explore.tables import Snapshot
from tests.explore.worlds import CONTROLS, WORLDS
from tests.simulation.guards import ALL_GUARDS


@pytest.mark.parametrize(
    ("name", "faults"),
    [
        *[("one-key", 0), ("procedure", 0), ("late-settlement", 0), ("cancel", 1)],
        *[("lagging-index", 1), ("redeploy", 0), ("delegation", 0)],
    ],
)
def test_no_order_of_steps_breaks_a_promise(name, faults):
    found = explore(replace(WORLDS[name], faults=faults))
    assert not found.promise, "\n".join([found.promise, *found.trace])
    assert len(found.at_rest) > 1


@pytest.mark.parametrize(
    ("guard", "promise"),
    [
        ("live-run", "A run claimed a key after it had ended"),
        ("last-wake", "A run overslept"),
        ("decision-digest", "A vote counted for a call nobody saw"),
        ("skew-margin", "A failed effect was paid"),
        ("index-catches-up", "A run overslept"),
        ("late-conditions", "A final decision was changed"),
        ("todays-definitions", "A call was granted against the deployed definitions"),
        ("children-end-first", "A child run outlived a run above it"),
    ],
)
def test_a_missing_guard_is_found(guard, promise):
    assert explore(WORLDS[CONTROLS[guard]], guard).promise == promise


def test_every_guard_has_a_world():
    assert set(CONTROLS) == set(ALL_GUARDS)


def test_a_printed_trace_breaks_the_promise_again_only_without_the_guard(tmp_path, capsys):
    assert not main(["--without", "attaching"])
    trace = tmp_path / "trace.txt"
    trace.write_text(capsys.readouterr().out.partition("--replay FILE")[2])
    assert not main(["--without", "attaching", "--replay", str(trace)])
    assert "Violation: Identical calls are open side by side" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="This step cannot come next"):
        main(["--world", "sent-twice", "--replay", str(trace)])


_LATE = WORLDS["late-settlement"]
_ACCEPTED = (*_LATE.prologue, people.decides("approver-1"))
TINY_WORLDS = {
    "webhooks race": replace(
        _LATE, prologue=_ACCEPTED, people=_LATE.people[1:], jumps=(), faults=1
    ),
    "a webhook races the reconciler": replace(
        _LATE, prologue=_ACCEPTED, people=_LATE.people[2:], faults=0
    ),
    "a cancel stalls": replace(
        WORLDS["cancel"], people=(people.cancels(),), jumps=(61,), faults=1, overlaps=True
    ),
    "the store delays a cancel": replace(
        WORLDS["late-commit"], people=(people.cancels(),), jumps=(), index_lags=True
    ),
}


@pytest.mark.parametrize("name", TINY_WORLDS)
def test_the_reductions_lose_no_state_and_add_none(name):
    world = TINY_WORLDS[name]
    with machine_of(world) as machine:
        reduced = Search(machine, world.faults).run()
    with machine_of(world, reduced=False, states=machine.states) as machine:
        whole = Search(machine, world.faults, reduced=False).run()
    assert (reduced.promise, whole.promise) == (None, None)
    assert (reduced.states, reduced.at_rest) == (whole.states, whole.at_rest)
    assert reduced.nodes < whole.nodes


class _Store(Snapshot):
    def __init__(self):
        self._states = Machine(WORLDS["one-key"]).states
        self._state = self._states.first

    @property
    def _tables(self):
        return self._state.tables

    def commit(self, changes):
        values = self._states.values
        commit = Commit(self._states, changes, values.number({}), ())
        self._state, (answer, _), _ = commit.perform(self._state)
        if isinstance(values[answer], Raised):
            raise values[answer].again()


def test_the_tables_keep_the_contract_of_the_real_store():
    contract.test_a_commit_applies_whole_and_only_against_the_revisions_that_were_read(_Store())
    contract.test_a_total_stops_at_its_cap_and_a_lost_race_is_reported_first(_Store())
