"""The tasks, threads and processes that a developer's code starts, and may leave running.

Lambda freezes a process when its invocation ends, and thaws it for the next. Work that was left
would then go on during another caller's call, long after its own outcome had been recorded.
"""

import contextvars
import functools
import queue
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")

# How long work that Python itself would not wait for may go on after its function has returned.
GRACE_SECONDS = 1
STOPPING_SECONDS = 0.5
POLL_SECONDS = 0.005
# A thread that has handed over its result needs a moment more to end.
SETTLING_SECONDS = 0.01
# These packages keep pools and telemetry running for the life of the process. Their background work
# belongs to no call.
_HOUSEKEEPERS = frozenset(
    [
        "aiohttp",
        "aiormq",
        "asyncpg",
        "aws_xray_sdk",
        "ddtrace",
        "opentelemetry",
        "psycopg_pool",
        "pymongo",
        "sentry_sdk",
        "tqdm",
        "websockets",
    ]
)
# These run a program to learn about the machine, or queue a log line. That changes nothing either.
_HOUSEKEEPERS |= {"ctypes", "logging", "platform", "uuid"}
_PLUMBING = frozenset(("asyncio", "concurrent", "multiprocessing", "subprocess", "threading"))


@dataclass(frozen=True, kw_only=True)
class _Job:
    is_running: Callable[[], bool]
    # Asks it to end, in the way that its own code expects.
    cancel: Callable[[], object] = lambda: None
    # Ends it by force, which may leave the process in any state.
    kill: Callable[[], object] | None = None
    # The event loop that must run for the job to make progress.
    loop: "asyncio.AbstractEventLoop | None" = None
    # Python would wait for it before exiting, so its developer means it to finish.
    must_finish: bool = False
    # The developer's own code started it, and not a library that this code called.
    own: bool = False


@dataclass(eq=False)
class Work:
    """All that one run of a developer's function has started."""

    # The package that the function is in.
    package: str = ""
    # If the function must call no write, what an error calls it, such as "A check".
    changes_nothing: str = ""
    # Set if it called one anyway, since an error in a thread may never reach the function.
    refusal: Exception | None = None
    jobs: list[_Job] = field(default_factory=list)
    queues: list["queue.Queue[Any]"] = field(default_factory=list)
    # The threads that were there before, and were waiting on those queues.
    workers: list[threading.Thread] = field(default_factory=list)
    closed: bool = False
    # Something was still running when the function ended.
    was_left: bool = False
    # Something had to be ended before it had finished, and it was meant to finish.
    was_stopped: bool = False
    own_was_stopped: bool = False
    timed_out: bool = False
    ran_a_process: bool = False

    def add(self, job: _Job) -> None:
        self.jobs.append(replace(job, own=_starter() in (self.package, None)))

    def running(self) -> list[_Job]:
        return [job for job in self.jobs if job.is_running()]

    def wind_up(self, *, failed: bool, seconds: float) -> None:
        """Wait for what may finish in time, and end the rest. After an error, cancel it first."""
        if any(not job.loop for job in self.running()):
            time.sleep(SETTLING_SECONDS)
        if not self.running():
            return
        self.was_left, started = True, time.monotonic()
        self._wait(min(GRACE_SECONDS, seconds), cancel=failed)
        self._wait(seconds - (time.monotonic() - started), only_what_must_finish=True)
        self.timed_out = any(job.must_finish for job in self.running())
        self.stop()

    def stop(self) -> None:
        if not (running := self.running()):
            return
        self.was_stopped, self.own_was_stopped = True, any(job.own for job in running)
        for job in running:
            job.cancel()
            if job.kill and job.is_running():
                _unfit.set()
                job.kill()
        self._wait(STOPPING_SECONDS, cancel=True)
        if self.running():
            _unfit.set()

    def _wait(
        self, seconds: float, *, cancel: bool = False, only_what_must_finish: bool = False
    ) -> None:
        until, cancelled = time.monotonic() + seconds, set[int]()
        while (running := self.running()) and time.monotonic() < until:
            if only_what_must_finish and not any(job.must_finish for job in running):
                return
            # Once each, so that a task can await something in its `finally` block.
            for job in running if cancel else ():
                if id(job) not in cancelled:
                    cancelled.add(id(job))
                    job.cancel()
            idle = {job.loop for job in running if job.loop and not job.loop.is_running()}
            for loop in idle:
                outside_any_loop(functools.partial(_turn, loop))
            if not idle:
                time.sleep(POLL_SECONDS)


_current = contextvars.ContextVar[Work | None]("work", default=None)
_open: list[Work] = []
_unfit = threading.Event()
_serves_one_call = threading.Event()


def process_is_unfit() -> bool:
    """Whether work was ended by force, or would not end. Such a process must serve no more."""
    return _unfit.is_set()


@contextmanager
def tracking(work: Work) -> Iterator[None]:
    """Note what is started here, and afterwards end whatever is still running."""
    with attributing(work):
        try:
            yield
        finally:
            with _belonging_to(None):
                work.stop()


@contextmanager
def attributing(work: Work) -> Iterator[None]:
    """Note what is started here, and leave it running."""
    install()
    _open.append(work)
    try:
        with _belonging_to(work):
            yield
    finally:
        _open.remove(work)
        work.closed = True


@contextmanager
def serving_one_call() -> Iterator[None]:
    """The process does nothing else meanwhile, so each of its threads works for this call."""
    _serves_one_call.set()
    try:
        yield
    finally:
        _serves_one_call.clear()


def present_work() -> Work | None:
    """The work that this thread is doing, or else the closed one that started it, if any."""
    own, thread = _current.get(), threading.current_thread()
    if own and not own.closed:
        return own
    served = [work for work in _open.copy() if _serves_one_call.is_set() or thread in work.workers]
    return served[-1] if served else own


@contextmanager
def _belonging_to(work: Work | None) -> Iterator[None]:
    token = _current.set(work)
    try:
        yield
    finally:
        _current.reset(token)


def outside_any_loop(run: Callable[[], T]) -> T:
    """Call `run` where no event loop is running.

    A thread can run only one loop at a time. In an async test or a notebook this thread already has
    one, so use another thread.
    """
    import asyncio

    if not asyncio._get_running_loop():
        return run()
    with _belonging_to(None), ThreadPoolExecutor(1) as helper:
        return helper.submit(run).result()


def _turn(loop: "asyncio.AbstractEventLoop") -> None:
    with _belonging_to(None):
        loop.call_later(POLL_SECONDS, loop.stop)
        loop.run_forever()


def _owner() -> Work | None:
    """The work that whatever is being started belongs to."""
    work = _current.get()
    if not work or work.closed:
        return None
    return None if _starter() in _HOUSEKEEPERS else work


def _starter() -> str | None:
    """The package whose code is starting something."""
    frames = traceback.walk_stack(sys._getframe())
    modules = (str(frame.f_globals.get("__name__")) for frame, _ in frames)
    packages = (module.partition(".")[0] for module in modules if module != __name__)
    return next((package for package in packages if package not in _PLUMBING), None)


def _queue_awaited_by(thread_id: int | None) -> "queue.Queue[Any] | None":
    """The queue from which the thread is waiting to get something, if it is."""
    waiting = sys._current_frames().get(thread_id or 0)
    getting = waiting.f_back if waiting else None
    if not (waiting and getting and waiting.f_code.co_name == "wait"):
        return None
    if getting.f_code is queue.Queue.get.__code__:
        awaited: queue.Queue[Any] = getting.f_locals["self"]
        return awaited
    return None


def _is_working(thread: threading.Thread) -> bool:
    """A worker that waits on an empty queue is idle, and so is a timer that was cancelled."""
    if not (thread.is_alive() and (frame := sys._current_frames().get(thread.ident or 0))):
        return False
    if isinstance(thread, threading.Timer) and thread.finished.is_set():
        return frame.f_globals.get("__name__") not in ("threading", __name__)
    awaited = _queue_awaited_by(thread.ident)
    # Asked again, since it may have woken and emptied the queue in between.
    return not (awaited and awaited.empty() and _queue_awaited_by(thread.ident))


def _interrupt(thread_id: int | None) -> None:
    """The thread gets SystemExit before it runs another line of Python."""
    import ctypes

    if thread_id is not None:
        error = ctypes.py_object(SystemExit)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread_id), error)


def _start_thread(start: Any, thread: threading.Thread) -> None:
    if work := _owner():
        run = thread.run

        def owned() -> None:
            with _belonging_to(work):
                run()

        thread.run = owned  # type: ignore[method-assign]
        work.add(
            _Job(
                is_running=lambda: _is_working(thread),
                cancel=thread.cancel if isinstance(thread, threading.Timer) else lambda: None,
                kill=lambda: _interrupt(thread.ident),
                must_finish=not thread.daemon,
            )
        )
    start(thread)


def _submit(submit: Any, pool: ThreadPoolExecutor, function: Any, /, *args: Any, **kw: Any) -> Any:
    work, thread_id = _owner(), None

    def owned() -> Any:
        nonlocal thread_id
        thread_id = threading.get_ident()
        with _belonging_to(work):
            return function(*args, **kw)

    # The pool's threads outlive the call, and do no harm while they are idle.
    with _belonging_to(None):
        future: Future[Any] = submit(pool, owned)
    if work:
        work.add(
            _Job(
                is_running=lambda: not future.done(),
                cancel=future.cancel,
                kill=lambda: _interrupt(thread_id),
                must_finish=True,
            )
        )
    return future


def _put(put: Any, jobs: "queue.Queue[Any]", /, *args: Any, **kw: Any) -> None:
    """Track an existing worker thread that takes a job from this queue as part of this call."""
    if (work := _owner()) and jobs not in work.queues:
        work.queues.append(jobs)
        for worker in threading.enumerate():
            if _queue_awaited_by(worker.ident) is jobs:
                work.workers.append(worker)
                is_running = functools.partial(_is_working, worker)
                work.add(
                    _Job(is_running=is_running, kill=functools.partial(_interrupt, worker.ident))
                )
    put(jobs, *args, **kw)


def _open_process(init: Any, process: "subprocess.Popen[Any]", /, *args: Any, **kw: Any) -> None:
    init(process, *args, **kw)
    if work := _owner():
        work.ran_a_process = True
        work.add(_Job(is_running=lambda: process.poll() is None, kill=process.kill))


def _fork_process(start: Any, process: Any) -> None:
    start(process)
    if work := _owner():
        work.ran_a_process = True
        children = sys.modules["multiprocessing.process"].active_children
        must_finish = not process.daemon
        work.add(
            _Job(
                is_running=lambda: process in children(), kill=process.kill, must_finish=must_finish
            )
        )


def _create_task(create: Any, loop: "asyncio.AbstractEventLoop", /, *args: Any, **kw: Any) -> Any:
    task = create(loop, *args, **kw)
    if work := _owner():
        work.add(
            _Job(
                is_running=lambda: not (task.done() or loop.is_closed()),
                cancel=lambda: (
                    loop.call_soon_threadsafe(task.cancel) if loop.is_running() else task.cancel()
                ),
                loop=loop,
            )
        )
    return task


def _call_at(
    call_at: Any,
    loop: "asyncio.AbstractEventLoop",
    when: float,
    callback: Any,
    *args: Any,
    **kw: Any,
) -> Any:
    if not (work := _owner()):
        return call_at(loop, when, callback, *args, **kw)
    fired = False

    def fire() -> None:
        nonlocal fired
        fired = True
        callback(*args)

    timer = call_at(loop, when, fire, **kw)
    work.add(
        _Job(
            is_running=lambda: not (fired or timer.cancelled() or loop.is_closed()),
            cancel=timer.cancel,
            loop=loop,
        )
    )
    return timer


@functools.cache
def _hook(kind: type, method: str, hook: Callable[..., Any]) -> None:
    original = getattr(kind, method)

    @functools.wraps(original)
    def hooked(*args: Any, **kwargs: Any) -> Any:
        return hook(original, *args, **kwargs) if _current.get() else original(*args, **kwargs)

    setattr(kind, method, hooked)


def install() -> None:
    _hook(threading.Thread, "start", _start_thread)
    _hook(ThreadPoolExecutor, "submit", _submit)
    _hook(subprocess.Popen, "__init__", _open_process)
    _hook(queue.Queue, "put", _put)
    if module := sys.modules.get("multiprocessing.process"):
        _hook(module.BaseProcess, "start", _fork_process)
    # Code that has not imported asyncio has no tasks, and is spared the import.
    if module := sys.modules.get("asyncio"):
        _hook(module.BaseEventLoop, "create_task", _create_task)
        _hook(module.BaseEventLoop, "call_at", _call_at)
