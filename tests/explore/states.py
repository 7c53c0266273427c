"""What all actors share: the tables, the clock, the executions, the bank and the oracle.

The bank and the oracle are the simulation's own. Together they are called the books.
"""

import copy
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import NamedTuple

from tests.explore.tables import Snapshot, Tables
from tests.explore.values import Values
from tests.simulation.scheduler import Died, Operation

# What the oracle and the bank keep on an operation, or need to know of it.
MARKS = ("began", "deadline", "ahead", "release", "preview", "by", "shown", "fences")


class State(NamedTuple):
    tables: tuple
    # The number of an oracle and a bank, in `Values`.
    books: int
    now: float
    # Pairs of a run's id and its execution's status.
    executions: frozenset = frozenset()
    spent_tokens: frozenset = frozenset()
    # The place of the deployed release among the world's `releases`.
    release: int = 0
    # Pairs of a key that the index is behind on, and the number of the record that it still shows.
    behind: frozenset = frozenset()
    # How many commits have been held up. Each is named after its turn.
    late_commits: int = 0


@dataclass(frozen=True)
class Raised:
    error: BaseException

    def again(self):
        """A new copy, so that no traceback or context carries over from another schedule."""
        error = type(self.error).__new__(type(self.error))
        error.args = self.error.args
        vars(error).update(vars(self.error))
        return error


class _WorstDice:
    """A late payment comes as late as it may, and its sender hears a timeout."""

    def uniform(self, low, high):
        return high

    def choice(self, options):
        return options[0]

    def random(self):
        return 1.0


class States:
    """Loads a state into a world of the simulation, so that its bank and oracle can work on it."""

    def __init__(self, world):
        self.values, self.world = Values(), world
        self.tables = Tables(self.values)
        world.scheduler.dice = _WorstDice()
        self.values.leave_out(world, world.scheduler, world.scheduler.reached)
        releases = getattr(world, "releases", ())
        self.values.leave_out(*releases)
        self.catalogs = [world.catalog_of(each.agent) for each in releases]
        self.catalogs = self.catalogs or [world.deployment.catalog]
        for agent in (agent for each in self.catalogs for agent in each.agents.values()):
            self.values.leave_out(*agent.tools, *(tool.effect for tool in agent.tools))
        self._deployment, self._changes = world.deployment, {}
        books = self.values.number((world.oracle, world.bank))
        self.first = State(self.tables.empty, books, world.now)

    def opened(self, state):
        """For looking only."""
        world = self.world
        world.oracle, world.bank = self.values[state.books]
        world.store, world.scheduler.now = Snapshot(state.tables), state.now
        started = {run: SimpleNamespace(status=status) for run, status in state.executions}
        world.executions = SimpleNamespace(started=started)
        return world

    def change_books(self, state, marks, notes, change):
        """Returns the books afterwards, and the number of what `change` gave with the new marks.

        `change` may use only the books and the clock, since callers remember its result by those.
        """
        world, values = self.world, self.values
        world.oracle, world.bank = books = values.copy(values[state.books])
        world.store = world.executions = None
        operation = world.scheduler.current = Operation("", None, state.now, state.now)
        vars(operation).update(values.copy(values[marks]))
        for noted_at, method, args, options in notes:
            world.scheduler.now = noted_at
            getattr(world.oracle, method)(*args, **options)
        world.scheduler.now = state.now
        try:
            value = values.copy(change(world))
        except (Died, Exception) as error:
            if isinstance(error, AttributeError | TypeError | LookupError | AssertionError):
                raise
            value = Raised(error.with_traceback(None))
        world.scheduler.current = None
        return values.number(books), (values.number(value), self.marks_of(operation))

    def marks_of(self, operation):
        return self.values.number({name: copy.copy(vars(operation).get(name)) for name in MARKS})

    def later(self, state, seconds):
        state = state._replace(now=state.now + seconds)
        if (key := (state.books, state.now)) not in self._changes:
            self._changes[key], _ = self.change_books(
                state, self.values.number({}), (), lambda world: world.bank.land_what_is_due()
            )
        return state._replace(books=self._changes[key])

    def violation(self, state, *, at_the_end=False):
        """The first promise that is broken in this state, if any."""
        world = self.opened(state)
        noted = list(world.oracle.violations)
        try:
            if at_the_end:
                world.deployment = replace(self._deployment, store=world.store)
                world.oracle.check_the_end()
            else:
                world.oracle.check()
        except AssertionError:
            if not world.oracle.violations:
                raise
            return world.oracle.violations[0]
        finally:
            world.oracle.violations[:] = noted
        return None
