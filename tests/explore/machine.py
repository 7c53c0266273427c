"""A world as a state machine: where it starts, and each move that can come next."""

from itertools import accumulate
from typing import NamedTuple

from ringi.operations.reconciler import reconcile
from tests.explore.actors import FINISHED, Actors
from tests.explore.delays import Delays
from tests.explore.states import Raised, State, States
from tests.simulation.scheduler import Died

CRASH = "the function crashes"
STRAY = "Step Functions sees it fail and retries, but it runs on"
TIMES_OUT = "it times out, and arrives later"
DIES_SENDING = "the function crashes, and the commit that it has sent arrives later"
STALL = "every running function stalls meanwhile"


class Move(NamedTuple):
    # The actor's place before and after. Both are None when time passes.
    source: int | None
    target: int | None
    state: State
    # Pairs of a new actor's name and its first place.
    started: tuple = ()
    fault: str | None = None
    answer: tuple | None = None


def _reconcile(world):
    reconcile(world.deployment, world.scheduler.current.own_deadline)


class Machine:
    def __init__(self, world, states=None):
        """Machines that share their `states` can have their results compared."""
        self.world, self.states = world, states or States(world.simulated())
        self.actors = Actors(self.states, world.always_refused)
        self.places, self.first_places = self.actors.places, {}
        self._began = self.states.first.now
        self._jumps = dict(zip(accumulate((self._began, *world.jumps)), world.jumps, strict=False))
        self._crashes, self._delays = {}, Delays(self.actors)

    def start(self):
        """The state after the world's prologue, with each actor's place by its name."""
        state, crowd = self.states.first, {}
        for person in self.world.prologue:
            state = self.run_until_idle(state, crowd, [self.actors.person(*person)])
        crowd |= [self.actors.person(*person) for person in self.world.people]
        self.first_places = dict(crowd)
        return state, crowd

    def run_until_idle(self, state, crowd, joining, on_move=lambda name, move: None):
        """With no faults, and one actor at a time. It updates `crowd`."""
        crowd |= joining
        while name := next((n for n in crowd if not self.is_blocked(crowd[n], state)), None):
            while not self.is_blocked(crowd[name], state):
                move = self.step(crowd[name], state)
                on_move(name, move)
                state, crowd[name] = move.state, move.target
                crowd |= move.started
        for name in [name for name, place in crowd.items() if place == FINISHED]:
            del crowd[name]
        return state

    def silently(self, number, state):
        """The actor's next place, or None if its step would change something."""
        if number == FINISHED:
            return FINISHED
        answer = self.places[number].request.silent_answer(state)
        return answer and self.actors.after(number, answer, state)

    def is_blocked(self, number, state):
        return self.silently(number, state) == number

    def is_idle(self, number, state):
        """Whether time may pass without anything being held up."""
        return self.is_blocked(number, state) or self.places[number].is_patient

    def step(self, number, state):
        return self._move(number, state, self.places[number].request.perform(state))

    def _move(self, number, before, outcome, fault=None):
        state, answer, started = outcome
        target = self.actors.after(number, answer, state)
        is_silent = not (started or fault) and state == before
        if not is_silent and target != FINISHED and self.places[target].request.follows_at_once:
            _, target, state, *_ = self.step(target, state)
        return Move(number, target, state, started, fault, answer)

    def faults(self, number, state):
        if number == FINISHED or not (delivery := (place := self.places[number]).delivery):
            return
        for fault, outcome in place.request.faults(state):
            yield self._move(number, state, outcome, fault)
        if (has_begun := place.point.path) or delivery.stray:
            if (key := (delivery, state.now)) not in self._crashes:
                self._crashes[key] = delivery.then(Raised(Died()), state.now)
            yield Move(number, self._crashes[key], state, (), CRASH)
            if self.world.overlaps and not has_begun:
                yield Move(number, self._crashes[key], state, (delivery.stray,), STRAY)
            if self.world.late_commits and (held := self._delays.held_up(place.request, state)):
                yield self._move(number, state, held, TIMES_OUT)
                yield Move(number, self._crashes[key], held.state, held.started, DIES_SENDING)
        if self.world.index_lags:
            for fault, outcome in self._delays.missed_by_the_index(place.request, state):
                yield self._move(number, state, outcome, fault)

    def has_time_left(self, state):
        return state.now in self._jumps

    def tick(self, state, fault=None, seconds=None):
        """Time passes, and the reconciler falls due."""
        state = self.states.later(state, seconds or self._jumps[state.now])
        reconciler = self.actors.once(f"the reconciler at {self.age(state)} s", _reconcile)
        return Move(None, None, state, (reconciler,), fault)

    def age(self, state):
        return round(state.now - self._began)

    def describe(self, name, move):
        if move.source is None:
            text = f"Time passes until {self.age(move.state)} s"
        else:
            place = self.places[move.source]
            label = f" [{d.label}]" if (d := place.delivery) and d.label else ""
            did = move.answer and place.request.describe(self.states.values[move.answer[0]])
            text = f"{name}{label} {did or 'is cut off'}"
        return f"{text}. FAULT: {move.fault}" if move.fault else text
