"""The trials of a crash test, and their report. A write and a procedure share them."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal
from unittest import mock

from ringi.core.event_loop import resolved
from ringi.core.telemetry import logger
from ringi.definitions.agents import allowed_tools
from ringi.definitions.answer_tool import NAME
from ringi.definitions.tools.tool import AnyTool, Call, Effect
from ringi.loop.requests.intents import REMEMBERED_SECONDS
from ringi.testing.faults import LANDING_SECONDS, Saboteur
from ringi.testing.sandbox import Sandbox
from ringi.testing.scripts import Reply, call
from ringi.wire.callers import Caller
from ringi.wire.runs import RunView

MAX_TRIALS = 500
# Trials in a row that may pass with no fault and no sight of the request that makes the effect.
MAX_BLIND_TRIALS = 3
FIRST_PATIENCE_SECONDS = 0.25

Verdict = Literal["once", "in_doubt", "doubled", "lost"]
Arguments = Mapping[str, Any]
Count = Callable[[Arguments], int]
_EXPLAINED: dict[Verdict, str] = {
    "once": "happens once",
    "in_doubt": "waits for an operator, since the tool has no lookup that can tell",
    "doubled": "DOUBLES the effect",
    "lost": "LOSES the effect",
}


@dataclass(frozen=True)
class Trial:
    """One fault that `crash_test` injected, and how often the effect then happened."""

    # The fault, and where it struck.
    point: str
    # How many times the effect happened.
    effects: int
    verdict: Verdict

    def __str__(self) -> str:
        return f"{self.point}: {_EXPLAINED[self.verdict]} (counted {self.effects})"


@dataclass(frozen=True, repr=False)
class CrashReport:
    """What `crash_test` found. Print it to see a line for each trial."""

    trials: tuple[Trial, ...]

    @property
    def unsafe(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.verdict in ("doubled", "lost")]

    def __repr__(self) -> str:
        return "\n".join(map(str, self.trials))


@dataclass(frozen=True)
class Observed:
    trial: Trial
    saboteur: Saboteur
    run: RunView


def every_trial(name: str, trial: Callable[..., Observed]) -> list[Trial]:
    """One with no fault, and then one for each point, until a whole write meets no new point."""
    trials: list[Trial] = []
    tried: set[Hashable] = set()
    expected, blind = None, 0
    for _ in range(MAX_TRIALS):
        patience = LANDING_SECONDS if blind else 0 if trials else FIRST_PATIENCE_SECONDS
        seen = trial(tried if trials else None, patience, expected)
        if step := seen.saboteur.effects_request:
            expected, blind = (step.name, step.number), 0
        if seen.saboteur.struck:
            trials.append(seen.trial)
        elif not step:
            # The server may have been slow to act, or a pool may have held a connection that an
            # earlier trial cut.
            blind += 1
            hopeless = not trials and not (seen.saboteur.steps and seen.trial.effects)
            if hopeless or blind == MAX_BLIND_TRIALS:
                raise AssertionError(_why_untested(name, seen, after_faults=len(trials) > 1))
        elif not trials:
            trials.append(seen.trial)
        else:
            return trials if seen.trial.verdict == "once" else [*trials, seen.trial]
    raise AssertionError(
        f"{name} still had untried points after {MAX_TRIALS} trials. "
        "Prepare a smaller case, for which it makes fewer requests."
    )


def _why_untested(name: str, seen: Observed, *, after_faults: bool) -> str:
    call = seen.run.calls[0]
    outcome = f"Its outcome was {call.outcome}. {call.message or ''}".strip()
    if not seen.trial.effects and after_faults:
        return (
            f"{name} stopped working after an earlier trial's fault. {outcome} "
            "If it keeps a connection between calls, it must open a new one when that is lost."
        )
    if not seen.trial.effects:
        return f"With no fault, {name} had no effect that `count` could see. {outcome}"
    if names := ", ".join(dict.fromkeys(step.name for step in seen.saboteur.steps)):
        found = f"saw requests from {name} ({names}), but none of them made the effect"
    else:
        found = f"saw no request from {name}"
    return (
        f"crash_test {found}, so it cannot test what a lost response does. It sees boto3, "
        "requests, urllib, httpx and aiohttp. Connect any other client, such as a database "
        "driver, through ringi.testing.Proxy. If the test replaces the client with a mock, use "
        "the real client and a server on loopback instead."
    )


@contextmanager
def quiet_once_struck(saboteur: Saboteur) -> Iterator[None]:
    """Ringi logs each error that the test itself causes, which would bury the report."""

    def is_unexpected(_: object) -> bool:
        return not saboteur.struck

    logger.addFilter(is_unexpected)
    try:
        yield
    finally:
        logger.removeFilter(is_unexpected)


@contextmanager
def lookup_must_answer(name: str, effect: Effect) -> Iterator[None]:
    """Ringi takes a lookup's error for "cannot tell", so a broken one would look safe."""
    lookup, answered = effect.lookup, False
    errors: list[Exception] = []

    def watched(args: Any, context: Call) -> Any:
        nonlocal answered
        assert lookup
        try:
            found = resolved(lookup(args, context))
        except Exception as error:
            errors.append(error)
            raise
        answered = True
        return found

    # An Effect is frozen, hence its dict.
    with mock.patch.dict(vars(effect), lookup=watched if lookup else None):
        yield
    if errors and not answered:
        raise AssertionError(
            f"The lookup of {name} raised each time it was asked: {errors[0]!r}. "
            "It must return the effect's result, or None if it did not happen."
        ) from errors[0]


def request(sandbox: Sandbox, tool: AnyTool, arguments: Arguments, caller: Caller) -> RunView:
    """The agent's or the toolbox's policy applies, and everyone approves."""
    agent = sandbox._agent
    if _goes_to_a_toolbox(sandbox, tool, caller):
        run = sandbox.call(tool.name, dict(arguments), caller=caller, toolbox=caller.toolbox)
    else:
        # A text is no valid answer of a declared type, so there the run ends at its limits.
        replies: list[Reply] = [call(tool.name, **arguments), *["Done."] * agent.policy.max_steps]
        run = sandbox.ask("Please do it.", replies, caller=caller)
    run = approved(sandbox, run)
    return run.model_copy(update={"calls": [each for each in run.calls if each.tool != NAME]})


def approved(sandbox: Sandbox, run: RunView) -> RunView:
    while run.approvals:
        run = sandbox.approve(run)
    return run


def ask_again(
    sandbox: Sandbox, tool: AnyTool, arguments: Arguments, caller: Caller, first: RunView
) -> RunView:
    if first.toolbox:
        # Until then, an identical call would only be given the first one's outcome.
        sandbox.advance(timedelta(seconds=REMEMBERED_SECONDS + 1))
    return request(sandbox, tool, arguments, caller)


def time_to_settle(tool: AnyTool) -> timedelta:
    """Long enough for the lease to end, and for the last request to have landed."""
    assert tool.effect
    return tool.timeout + tool.effect.lands_within + timedelta(minutes=2)


def has_unknown_effects(sandbox: Sandbox, caller: Caller) -> bool:
    return any(each.state in ("in_doubt", "pending") for each in sandbox.effects(caller.tenant))


def _goes_to_a_toolbox(sandbox: Sandbox, tool: AnyTool, caller: Caller) -> bool:
    holders = [each for each in sandbox._listed if tool.name in allowed_tools(each)]
    return bool(caller.toolbox or (holders and not any(each.has_model for each in holders)))


def verdict_on(effects: int, *, unknown: bool) -> Verdict:
    if effects > 1:
        return "doubled"
    if unknown:
        return "in_doubt"
    return "once" if effects else "lost"
