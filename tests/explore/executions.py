"""An execution as an actor. The shared driver says which task comes after which results."""

from collections import defaultdict, deque
from functools import partial

from ringi.core.errors import ModelBusy, NotYet
from ringi.loop.agent_run import agent_run_key
from ringi.testing.driver import Execution, TaskFailed
from tests.explore.code import Job
from tests.explore.requests import Plain
from tests.explore.states import Raised
from tests.explore.tables import Snapshot
from tests.simulation.executions import FUNCTIONS


class _Execution(Execution):
    def _run_child(self, item):
        """The driver would use the store and Step Functions here, outside of any function."""
        return self._scheduler.run_child(item)


class _Replay:
    """The driver's scheduler. It gives the driver a history, and notes what the driver wants next.

    A history has pairs of a value and a time: one for each invocation, and one for each wait.
    """

    def __init__(self, world, run, history, started_at):
        self._world, self._history = world, deque(history)
        self.results, self.failures = [], defaultdict(list)
        self.task, self.retried, self.backs_off, self.child = None, 0, False, None
        # With no function running, the clock gives the true time.
        world.scheduler.now, world.scheduler.current = started_at, None
        self.execution = execution = _Execution(self, run)
        execution.advance()
        while self._history:
            if self._next():
                execution.wake(execution.token)
            execution.advance()

    @property
    def deployment(self):
        return self._world.deployment

    def _next(self):
        value, self._world.scheduler.now = self._history.popleft()
        return value

    @property
    def _is_busy(self):
        """Of a Map's items, only the first runs. The others follow it in their order."""
        return self.task or self.backs_off or self.child

    def run_child(self, item):
        if not self._history:
            if not self._is_busy:
                self.child = agent_run_key(item.call.tenant, item.child)
            yield
        self._next()
        self.results.append(("child", item.child))

    def invoke(self, task, retried):
        if not self._history:
            if not self._is_busy:
                self.task, self.retried = task, retried
            yield
        if isinstance(value := self._next(), Raised):
            is_named = isinstance(value.error, ModelBusy | NotYet)
            error = type(value.error).__name__ if is_named else "States.TaskFailed"
            self.failures[task].append(error)
            raise TaskFailed(error)
        # The driver forgets a task's failures once it succeeds.
        self.failures.pop(task, None)
        self.results.append((task.kind, value))
        return value

    def back_off(self, task, error, seconds):
        """A retry after a fault comes at once. One after NotYet comes when time has passed."""
        if error == NotYet.__name__:
            if not self._history:
                self.backs_off = True
                yield
            self._next()

    def arrange(self, items):
        return items


class ExecutionPlaces:
    def __init__(self, actors, name, run, started_at):
        self._actors, self._name, self._run, self._started_at = actors, name, run, started_at
        self._places = {}
        # An execution may be started while another actor's code runs ahead, at its own time.
        scheduler = actors.code.world.scheduler
        before = scheduler.now, scheduler.current
        self.first = self._place((), None, started_at)
        scheduler.now, scheduler.current = before

    def _then(self, history, parked, value, now):
        return self._place((*history, (value, now)), parked, now)

    def _place(self, history, parked, now):
        """`parked` is the token that the execution had before, with the time when it got it."""
        replay = _Replay(self._actors.code.world, self._run, history, self._started_at)
        if not (token := replay.execution.token):
            parked = None
        elif not parked or parked[0] != token:
            parked = token, now
        done = self._actors.states.values.frozen((replay.results, list(replay.failures.values())))
        key = (done, parked, bool(replay.task), replay.child, replay.backs_off and now)
        if key not in self._places:
            self._places[key] = self._new_place(replay, partial(self._then, history, parked), now)
        return self._places[key]

    def _new_place(self, replay, then, now):
        if replay.task:
            return self._task(replay, then)
        if replay.execution.status != "RUNNING":
            return self._end(replay.execution.status)
        if replay.child:
            return self._child(replay.child, f"{self._name}'s child {len(replay.results)}", then)
        if replay.backs_off:
            return self._back_off(then, now)
        token = replay.execution.token
        wait = Plain(self._actors.states, "wakes", lambda s: (s, token in s.spent_tokens))
        return self._actors.between_jobs(wait, then, run=self._run)

    def _task(self, replay, then):
        task, retried, actors = replay.task, replay.retried, self._actors
        kind = f"{task.kind} {task.item.call.tool}" if task.item else task.kind
        job = Job(f"{self._name} {kind}", lambda _: task.work(retried), FUNCTIONS[task.kind][0])
        # What the function is sent is whatever the driver's closure holds, apart from the driver.
        held = [cell.cell_contents for cell in task.work.__closure__]
        sent = [each for each in held if each is not replay.execution]
        if task.work.__code__.co_varnames[0] != "_":
            sent.append(retried)
        label = f"{kind}, try {retried + 1}" if retried else kind
        name = f"{self._name}, stray task {len(replay.results) + 1}.{retried + 1}"
        stray = name, actors.deliver(job, sent, label=label)
        return actors.deliver(job, sent, label=label, then=then, stray=stray)

    def _child(self, key, name, then):
        """Starts the child's execution, and then waits for its end."""
        actors = self._actors

        def attend(state):
            child = Snapshot(state.tables).peek(key)
            if child and child.id not in dict(state.executions):
                return actors.start_execution(name, child, state)
            return state, not child or (child.id, "RUNNING") not in state.executions

        wait = Plain(actors.states, "attends to its child's execution", attend)
        number = actors.between_jobs(wait, lambda over, now: then(None, now) if over else number)
        return number

    def _back_off(self, then, since):
        wait = Plain(self._actors.states, "comes back", lambda state: (state, state.now > since))
        number = self._actors.between_jobs(
            wait, lambda due, now: then(None, now) if due else number
        )
        return number

    def _end(self, status):
        def end(state):
            others = state.executions - {(self._run.id, "RUNNING")}
            return state._replace(executions=others | {(self._run.id, status)}), None

        return self._actors.between_jobs(Plain(self._actors.states, "ends", end))
