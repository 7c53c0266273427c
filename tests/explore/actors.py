"""Where each actor stands. A place is known by its number, so that a set of them is cheap."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tests.explore.code import Code, Job, Point, Returned
from tests.explore.executions import ExecutionPlaces
from tests.explore.requests import Begin, Request

# The place of every actor that has finished.
FINISHED = 0


@dataclass(eq=False)
class Delivery:
    """A job as one actor runs it. Several actors can run the same job."""

    # Says which of the actor's invocations this is.
    label: str = ""
    # From what the job returned or raised, and the time, to the actor's next place.
    then: Callable = lambda value, now: FINISHED
    # The name and first place of a copy that runs on after Step Functions has seen this one fail.
    stray: tuple | None = None
    places: dict = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class Place:
    request: Request
    # Inside a function, these two are set. Between functions, `then` is, as in a `Delivery`.
    point: Point | None = None
    delivery: Delivery | None = None
    then: Callable | None = None
    following: dict = field(default_factory=dict)
    # A person who has not begun may let any time pass, and so may whatever the store delays.
    is_patient: bool = False
    # Set where this run's execution sleeps on a task token.
    run: object = None


class Actors:
    def __init__(self, states, always_refused):
        self.states, self.code = states, Code(states, self, always_refused)
        self.places, self._values = [None], self.states.values
        self._jobs, self._firsts = {}, {}
        self._begin = Begin(states)

    def _add(self, place):
        self.places.append(place)
        return len(self.places) - 1

    def between_jobs(self, request, then=Delivery.then, **place):
        return self._add(Place(request, then=then, **place))

    def _at(self, point, delivery, now=None):
        if isinstance(point, Returned):
            return delivery.then(point.value, now)
        if point not in delivery.places:
            delivery.places[point] = self._add(Place(point.request, point, delivery))
        return delivery.places[point]

    def deliver(self, job, subject, **delivery):
        """The first place of a job. Jobs with the same name and subject must do the same."""
        key = (job.name, self._values.frozen(subject))
        return self._at(self._jobs.setdefault(key, Point(job, self._begin)), Delivery(**delivery))

    def once(self, name, work, seconds=30, subject=None):
        """An actor that makes one invocation, with no delay. Returns its name and first place."""
        if (key := (name, self._values.frozen(subject))) not in self._firsts:
            self._firsts[key] = self.deliver(Job(name, work, seconds), subject)
        return name, self._firsts[key]

    def person(self, name, act, sees):
        """Someone who acts once, at any time at which `sees` finds something to act on."""
        seen = {}

        def look(state):
            if (key := state[:3]) not in seen:
                seen[key] = self._values.number(sees(self.states.opened(state)))
            return self._values[seen[key]]

        first = self._at(Point(Job(name, act), Begin(self.states, look)), Delivery())
        self.places[first].is_patient = True
        return name, first

    def start_execution(self, name, run, state):
        """The act of a `Plain` request. A run's execution starts only once."""
        if run.id in dict(state.executions):
            return state, None
        if (key := (name, self._values.number(run), state.now)) not in self._firsts:
            self._firsts[key] = ExecutionPlaces(self, name, run, state.now).first
        state = state._replace(executions=state.executions | {(run.id, "RUNNING")})
        return state, None, (name, self._firsts[key])

    def after(self, number, answer, state):
        """The place that follows when the request has had this answer, and left this state."""
        place = self.places[number]
        if (found := place.following.get(key := (answer, state.now))) is None:
            value = self._values[answer[0]]
            if place.then:
                found = place.then(value, state.now)
            elif place.is_patient and value is None:
                found = number
            else:
                point = self.code.after(place.point, answer, state)
                found = self._at(point, place.delivery, state.now)
            place.following[key] = found
        return found
