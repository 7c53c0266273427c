"""Run Ringi's real code, and remember what it does.

A function is deterministic, given the answers to its requests, the clock and its ids. So all that
it can do forms a graph, in which each `Point` has one request, and a successor for each answer. The
code runs only when the search meets an answer that is not in the graph yet.
"""

import copy
import hashlib
import uuid
from collections import deque
from collections.abc import Callable
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple
from unittest import mock

from ringi.core.errors import Refused, TryAgain
from ringi.core.storage.store import LostRace
from tests.explore import services
from tests.explore.requests import Note, Request
from tests.explore.states import Raised
from tests.explore.summaries import summarised
from tests.simulation import agents
from tests.simulation.scheduler import Died, Operation
from tests.simulation.schedules import quietly

# Code that runs with no rival loses a race only because of what it had read before.
MAX_LOSSES = 10


@dataclass(frozen=True, eq=False)
class Job:
    """One invocation of a function."""

    # Its ids are derived from this, and so are the names of the actors that it starts.
    name: str
    # Takes a world whose services make requests, and the answer to the job's first request.
    work: Callable
    seconds: int = 30


@dataclass(eq=False, slots=True)
class Point:
    job: Job
    request: Request
    # One way to get here: each earlier point, with its answer and the time.
    path: tuple = ()
    kind: str = "begin"
    # By the answer, and by the time too if the code then looks at the clock.
    following: dict = field(default_factory=dict)


class Returned(NamedTuple):
    value: object


class Code:
    def __init__(self, states, actors, always_refused):
        self.states, self._values, self.runs = states, states.values, 0
        self._requests, self._points = {}, {}
        self.world = world = copy.copy(states.world)
        world.scheduler, world.store = services.InlineScheduler(0), services.RequestStore(self)
        world.bank = services.RequestBank(self, always_refused)
        world.oracle = services.NotingOracle(self)
        self._values.leave_out(world)
        world.deployment = replace(
            world.deployment,
            store=world.store,
            now=self._clock,
            bedrock=agents.Model(world.scheduler, world.oracle.model_heard),
            executions=services.RequestExecutions(self, actors),
            functions=services.RequestFunctions(self, actors),
        )
        self._deployments = [replace(world.deployment, catalog=each) for each in states.catalogs]

    @contextmanager
    def at_work(self, *, reduced=True):
        with (
            quietly(),
            mock.patch.object(agents.outside, "bank", self.world.bank),
            mock.patch("uuid.uuid4", lambda: uuid.UUID(self._new_id(16))),
            mock.patch("secrets.token_hex", self._new_id),
            summarised(self._summarise) if reduced else nullcontext(),
        ):
            yield

    def _new_id(self, length):
        self._ids += 1
        return hashlib.shake_128(f"{self.job.name} {self._ids}".encode()).hexdigest(length)

    def after(self, point, answer, state):
        """The `Point` or `Returned` that follows this answer, which has left this state."""
        key, known = (answer, state.now), point.following
        if key not in known and (answer, None) not in known:
            self._run(point, answer, state)
        return known.get(key) or known[answer, None]

    def _now(self):
        now = self.world.scheduler.now
        self._here, self._saw_the_clock = (self._here, now), True
        return now

    def _clock(self):
        self._now()
        return self.world.scheduler.clock()

    def _link(self, following):
        point, answer, now = self._path[-1]
        return point.following.setdefault((answer, now if self._saw_the_clock else None), following)

    def _run(self, point, answer, state):
        """Run the job again up to this point, and then on to its end as if nobody else moved."""
        self.runs += 1
        self.job = job = point.job
        self._path, self._state = (*point.path, (point, answer, state.now)), state
        (first, (args, marks), now), *later = self._path
        self._replay, self._notes, self._ids, self._losses = deque(later), [], 0, 0
        # Equal values of `_here` mean that the code is in the same state. So far it knows only its
        # arguments, its release, and the time, which gives it its deadline.
        self._here, self._saw_the_clock, self._mistake = (first, args, marks, now), True, None
        scheduler = self.world.scheduler
        scheduler.now, scheduler.current = now, Operation(job.name, None, now, now + job.seconds)
        vars(scheduler.current).update(self._values[marks])
        self.world.deployment = self._deployments[scheduler.current.release]
        try:
            value = job.work(self.world, *self._values[args])
        except (Died, TryAgain, Refused) as error:
            value = Raised(error.with_traceback(None))
        except Exception as error:
            value = Raised(error)
            self.world.oracle.require(False, f"A function raised {error!r}")
        if self._notes:
            with suppress(Died):
                self.step_on_books("note", (), partial(Note, self.states, "returns", lambda _: 0))
        # Ringi's code catches exceptions, and would hide the explorer's own.
        if self._mistake:
            raise self._mistake
        assert not self._replay, "The code is not deterministic"
        self._link(Returned(value))

    def _summarise(self, function, is_a_round):
        def summarised(*args, **options):
            # After a lost race, the next round starts just as the first one did.
            is_again = self._here[1:] == (function, LostRace)
            began = self._here[0] if is_again else self._here
            try:
                value = function(*args, **options)
            except LostRace:
                if is_a_round:
                    self._here = began, function, LostRace
                    self._losses += not self._replay
                if self._losses > MAX_LOSSES:
                    self._mistake = AssertionError(f"{self.job.name} keeps losing with no rival")
                    raise Died from None
                raise
            self._here = began, function, self._values.frozen(value)
            return value

        return summarised

    def note(self, method, *args, **options):
        self._notes.append((self._now(), method, args, options))

    def step_on_books(self, kind, subject, make_request, *, with_notes=True):
        """`make_request` takes the operation's marks, and what it has yet to tell the oracle."""
        operation, notes = self.world.scheduler.current, tuple(self._notes) if with_notes else ()
        marks = None if self._replay else self.states.marks_of(operation)
        value, changed = self._answer(
            kind,
            lambda: (marks, self._values.frozen((subject, notes))),
            lambda: make_request(marks, notes),
        )
        if changed is not None:
            del self._notes[: len(notes)]
            vars(operation).update(self._values.copy(self._values[changed]))
        return self._given(value)

    def step(self, kind, identity, make_request):
        """Called by a service, for Ringi's code. Equal identities share one request."""
        return self._given(self._answer(kind, identity, make_request)[0])

    def _given(self, number):
        if isinstance(value := self._values[number], Raised):
            raise value.again()
        return value

    def _answer(self, kind, identity, make_request):
        try:
            if self._replay:
                point, answer, self.world.scheduler.now = self._replay.popleft()
                assert kind == point.kind, "The code is not deterministic"
            else:
                if (key := (kind, identity())) not in self._requests:
                    self._requests[key] = make_request()
                point = self._next_point(self._requests[key], kind)
                self._state, answer, _ = point.request.perform(self._state)
                self._path = (*self._path, (point, answer, self._state.now))
        except Exception as error:
            self._mistake = self._mistake or error
            raise Died from None
        self._here, self._saw_the_clock = (point, answer), False
        return answer

    def _next_point(self, request, kind):
        marks = self.states.marks_of(self.world.scheduler.current)
        key = self._here, marks, self._ids, self._values.frozen(self._notes)
        point = self._link(self._points.setdefault(key, Point(self.job, request, self._path, kind)))
        assert point.request is request, f"{self.job.name} knew more than a summary says"
        return point
