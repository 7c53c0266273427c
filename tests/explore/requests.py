"""The atomic steps that an actor can take. Each remembers its result for the data that it uses.

An answer is a pair of numbers in `Values`: what the actor gets, and its operation's new marks.
"""

from collections import Counter, defaultdict
from typing import NamedTuple

from ringi.core.errors import TryAgain
from ringi.core.storage.records import Record
from ringi.core.storage.store import CapReached, Delete, LostRace
from ringi.gate.runs.task_tokens import TaskToken
from tests.explore.states import Raised, State
from tests.explore.tables import PLACE, WRITE_ONLY, key_of
from tests.simulation.scheduler import Died

MISHAPS = {
    "refuses": "the bank refuses it",
    "drops it": "it never arrives",
    "pays, then errors": "its response is lost",
    "pays late": "it times out, and lands later",
}


class Outcome(NamedTuple):
    state: State
    answer: tuple
    # The first places of the actors that the step starts.
    started: tuple = ()


def _named(record):
    status = getattr(record, "state", None) or getattr(record, "status", None)
    return type(record).__name__ + (f" ({status})" if isinstance(status, str) else "")


def _listed(names):
    return ", ".join(name + f" x{n}" * (n > 1) for name, n in sorted(Counter(names).items()))


class Request:
    # Whether it is joined to the step before it, if that one changed something.
    follows_at_once = False

    def __init__(self, states):
        self._states, self._values = states, states.values

    def perform(self, state):
        raise NotImplementedError

    def silent_answer(self, state):
        """The answer if the step changes nothing and starts nobody, and otherwise None."""
        outcome = self.perform(state)
        return outcome.answer if outcome.state == state and not outcome.started else None

    def faults(self, state):
        """Each way in which the step can go wrong, with its outcome."""
        return ()

    def _answer(self, value):
        return self._values.number(value), None

    def _failures(self, state, error):
        failed = self._answer(Raised(error("injected")))
        yield "it fails", Outcome(state, failed)
        if self.silent_answer(state) is None:
            outcome = self.perform(state)
            yield "its response is lost", outcome._replace(answer=(failed[0], outcome.answer[1]))


class Begin(Request):
    """A function's first step, which fixes its release and its clock. `sees` gives its input."""

    def __init__(self, states, sees=lambda state: ()):
        super().__init__(states)
        self._sees, self._marks = sees, {}

    def perform(self, state, ahead=0.0):
        if (key := (state.release, ahead)) not in self._marks:
            self._marks[key] = self._values.number({"release": state.release, "ahead": ahead})
        return Outcome(state, (self._values.number(self._sees(state)), self._marks[key]))

    def faults(self, state):
        if (skew := self._states.world.scheduler.skew) and self._sees(state) is not None:
            yield f"its clock is {skew} s fast", self.perform(state, skew)

    def describe(self, value):
        return "begins"


class Look(Request):
    """A read. `parts` has, for each table, a function from its rows to a list."""

    def __init__(self, states, text, parts):
        super().__init__(states)
        self._text, self._answers = text, {}
        self._parts = [(PLACE[table], look, {}) for table, look in parts.items()]

    def silent_answer(self, state):
        found = []
        for place, look, known in self._parts:
            rows = state.tables[place]
            if (number := known.get(rows)) is None:
                number = known[rows] = self._values.number(look(rows))
            found.append(number)
        if (answer := self._answers.get(key := tuple(found))) is None:
            answer = self._answer([row for number in key for row in self._values[number]])
            self._answers[key] = answer
        return answer

    def perform(self, state):
        return Outcome(state, self.silent_answer(state))

    def describe(self, value):
        found = [_named(row) if isinstance(row, Record) else row[1].kind.__name__ for row in value]
        return f"{self._text}, and finds {_listed(found) or 'nothing'}"


class IndexLook(Look):
    def silent_answer(self, state):
        if state.behind:
            tables = (self._states.tables.as_indexed(rows, state.behind) for rows in state.tables)
            state = state._replace(tables=tuple(tables))
        return super().silent_answer(state)


class Commit(Request):
    def __init__(self, states, changes, marks, notes, *, checked=True):
        super().__init__(states)
        self._checked, self.keys = checked, [key_of(change) for change in changes]
        self._changes, self._marks, self._notes, self._books = changes, marks, notes, {}
        parts = defaultdict(dict)
        for change in changes:
            key = key_of(change)
            parts[PLACE[key.table]][key] = change
        assert sum(map(len, parts.values())) == len(changes) <= 100, "DynamoDB would refuse this"
        self._parts = [(place, part, {}) for place, part in parts.items()]
        # A spent token that is still stored does nothing, but would double the states.
        self.follows_at_once = all(
            isinstance(each, Delete) and each.key.kind is TaskToken for each in changes
        )
        self._errors = {kind: self._answer(Raised(kind())) for kind in (LostRace, CapReached)}

    def copy(self, *, checked):
        return Commit(self._states, self._changes, self._marks, self._notes, checked=checked)

    def _applied(self, state):
        results = []
        for place, part, known in self._parts:
            rows = state.tables[place]
            if (result := known.get(rows)) is None:
                result = known[rows] = self._states.tables.apply(rows, part, checked=self._checked)
            if result is LostRace:
                return LostRace
            results.append(result)
        return CapReached if CapReached in results else results

    def silent_answer(self, state):
        applied = self._applied(state)
        return None if type(applied) is list else self._errors[applied]

    def perform(self, state):
        if type(applied := self._applied(state)) is not list:
            return Outcome(state, self._errors[applied])
        tables, written = list(state.tables), []
        for (place, _, _), (rows, pairs) in zip(self._parts, applied, strict=True):
            tables[place] = rows
            written += pairs
        key = (state.books, state.now, *[id(before) for before, _ in written])
        if key not in self._books:
            self._books[key] = self._show_the_oracle(state, written)
        books, answer = self._books[key]
        return Outcome(State(tuple(tables), books, *state[2:]), answer)

    def _show_the_oracle(self, state, written):
        def show(world):
            for before, after in sorted(written, key=lambda pair: self.keys.index(pair[1].key())):
                world.oracle.written(before, after)

        return self._states.change_books(state, self._marks, self._notes, show)

    def faults(self, state):
        return self._failures(state, TryAgain)

    def describe(self, value):
        names = [
            _named(each) if isinstance(each, Record) else f"{each.key.kind.__name__} (deleted)"
            for each in self._changes
            if isinstance(each, Record | Delete) and key_of(each).table not in WRITE_ONLY
        ]
        lost = isinstance(value, Raised) and isinstance(value.error, LostRace)
        return f"{'loses the race to commit' if lost else 'commits'} {_listed(names) or 'events'}"


class Ask(Request):
    """A step on the books, such as a request to the bank. `act` takes a world."""

    def __init__(self, states, text, act, marks, notes=(), *, error=None):
        super().__init__(states)
        self._text, self._act, self._marks, self._notes = text, act, marks, notes
        self._error, self._known = error, {}

    def perform(self, state, mishap=None):
        if (key := (state.books, state.now, mishap)) not in self._known:

            def act(world):
                world.bank.planned = [mishap] if mishap else []
                try:
                    return self._act(world)
                finally:
                    world.bank.planned = []

            self._known[key] = self._states.change_books(state, self._marks, self._notes, act)
        books, answer = self._known[key]
        return Outcome(state._replace(books=books), answer)

    def faults(self, state):
        return self._failures(state, self._error) if self._error else ()

    def describe(self, value):
        if isinstance(value, Raised):
            is_late = isinstance(value.error, Died)
            how = "is past its deadline" if is_late else f"gets {type(value.error).__name__}"
            return f"{self._text}, but {how}"
        return self._text


class Pay(Ask):
    def faults(self, state):
        return [(text, self.perform(state, mishap)) for mishap, text in MISHAPS.items()]


class Note(Ask):
    """What an actor tells the oracle as it returns. This is no step of Ringi's."""

    follows_at_once = True


class Plain(Request):
    """A step that is not worth remembering. `act` gives a state, a value and who is started."""

    def __init__(self, states, text, act, *, can_fail=False):
        super().__init__(states)
        self._text, self._act, self._can_fail = text, act, can_fail

    def perform(self, state):
        state, value, *started = self._act(state)
        return Outcome(state, self._answer(value), tuple(started))

    def faults(self, state):
        return self._failures(state, TryAgain) if self._can_fail else ()

    def describe(self, value):
        return self._text
