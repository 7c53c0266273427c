"""Run a procedure through every crash point of each of its steps, and of each of their undos."""

import functools
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from unittest import mock

from ringi.core.errors import DefinitionError
from ringi.core.values import canonical_json
from ringi.definitions.procedures import Procedure
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.calls.record import CallRecord, call_key
from ringi.gate.calls.tool_requests import CallRequest
from ringi.loop.requests.run_access import cancel_run
from ringi.testing.faults import Saboteur
from ringi.testing.meter import Meter
from ringi.testing.sandbox import Sandbox
from ringi.testing.trials import (
    FIRST_PATIENCE_SECONDS,
    Arguments,
    Count,
    Observed,
    Trial,
    approved,
    ask_again,
    every_trial,
    has_unknown_effects,
    lookup_must_answer,
    quiet_once_struck,
    request,
    time_to_settle,
    verdict_on,
)
from ringi.wire.callers import Caller
from ringi.wire.runs import RunView


@dataclass(frozen=True)
class _Part:
    """A step, or its undo."""

    number: int
    tool: AnyTool
    is_undo: bool = False

    def __str__(self) -> str:
        return f"{'undo of ' * self.is_undo}step {self.number} ({self.tool.name})"


@dataclass
class ProcedureTest:
    sandbox: Sandbox
    procedure: Procedure
    prepare: Callable[[], Arguments]
    counts: Mapping[AnyTool, Count]
    caller: Caller
    # The steps that run when there is no fault.
    steps: list[_Part] = field(default_factory=list)
    # How long to wait for a server that acts after it answers.
    settling: float = 0

    def undo_of(self, tool: AnyTool) -> AnyTool | None:
        return tool.undo if self.procedure.on_failure == "undo" else None

    @property
    def tools(self) -> dict[str, AnyTool]:
        uses = self.procedure.uses
        return {tool.name: tool for tool in (*uses, *filter(None, map(self.undo_of, uses)))}

    def trials(self) -> list[Trial]:
        if missing := [name for name, tool in self.tools.items() if tool not in self.counts]:
            raise DefinitionError(f"Give count a function for {', '.join(missing)} too.")
        self.steps = self._find_steps()
        undos = [
            _Part(step.number, undo, is_undo=True)
            for step in reversed(self.steps)
            if (undo := self.undo_of(step.tool))
        ]
        found: list[Trial] = []
        for part in (*self.steps, *undos):
            assert part.tool.effect
            with lookup_must_answer(part.tool.name, part.tool.effect):
                trials = every_trial(str(part), functools.partial(self._trial, part))
            found += [replace(each, point=f"{part}, {each.point}") for each in trials]
        return found

    def _find_steps(self) -> list[_Part]:
        case = _Case(self)
        with case.watched():
            [call] = case.ask().calls
        if call.outcome != "created":
            raise AssertionError(
                f"With no fault, {self.procedure.name} did not finish. "
                f"Its outcome was {call.outcome}. {call.message or ''}".strip()
            )
        return [_Part(s.number, self.tools[s.tool]) for s in call.steps if s.outcome == "created"]

    def _trial(
        self,
        part: _Part,
        tried: set[Hashable] | None,
        patience: float,
        expected: tuple[str, int] | None,
    ) -> Observed:
        # It gets its real meter once the part's arguments are known.
        saboteur = Saboteur(part.tool, Meter(lambda: 0), tried, patience, expected)
        case = _Case(self, part, saboteur)
        with case.watched(), quiet_once_struck(saboteur):
            first = case.ask()
            if part.is_undo:
                case.undo_what_is_left()
            else:
                case.ask_again(first)
        if lag := saboteur.meter.lag:
            self.settling = max(self.settling, 2 * lag, FIRST_PATIENCE_SECONDS)
        effects = case.worst_count(undone=part.is_undo)
        verdict = verdict_on(effects, unknown=has_unknown_effects(self.sandbox, self.caller))
        return Observed(Trial(saboteur.struck or "no fault", effects, verdict), saboteur, first)


class _Case:
    """One fresh case, with at most one fault."""

    def __init__(
        self, test: ProcedureTest, target: _Part | None = None, saboteur: Saboteur | None = None
    ) -> None:
        self._test, self._target, self._saboteur = test, target, saboteur
        self._sandbox = test.sandbox
        self._sandbox._store.clear()
        self._arguments = test.prepare()
        # One for each tool and arguments, however many runs make that call.
        self._meters: dict[str, Meter] = {}
        # By run and step's number.
        self._steps: dict[tuple[str, int], Meter] = {}
        self._undos: dict[Meter, Meter] = {}
        self._runs: list[RunView] = []

    @contextmanager
    def watched(self) -> Iterator[None]:
        with mock.patch.object(self._sandbox._engine, "around_delivery", self._around):
            yield

    @contextmanager
    def _around(self, delivery: CallRequest) -> Iterator[None]:
        test, target, ref = self._test, self._target, delivery.call
        call = self._sandbox._store.get(call_key(ref)) if delivery.phase == "run" else None
        if not (call and (place := call.step_of)):
            yield
            return
        part = _Part(place.number, test.tools[ref.tool], place.is_undo)
        meter = self._meter_for(part, call)
        with ExitStack() as stack:
            if self._saboteur and part == target:
                self._saboteur.meter = meter
                stack.enter_context(self._saboteur.around(delivery))
            yield
        # A failure would never undo the last step. A cancellation during it undoes them all.
        if target and target.is_undo and part == test.steps[-1]:
            cancel_run(self._sandbox._deployment, test.caller, ref.run_id)

    def _meter_for(self, part: _Part, call: CallRecord) -> Meter:
        name = canonical_json([part.tool.name, call.arguments])
        if name not in self._meters:
            self._meters[name] = Meter(lambda: self._test.counts[part.tool](call.arguments))
        meter, step = self._meters[name], (call.ref.run_id, part.number)
        if part.is_undo:
            self._undos[self._steps[step]] = meter
        else:
            self._steps[step] = meter
        return meter

    def ask(self) -> RunView:
        test = self._test
        return self._finish(request(self._sandbox, test.procedure, self._arguments, test.caller))

    def ask_again(self, first: RunView) -> None:
        test = self._test
        self._finish(ask_again(self._sandbox, test.procedure, self._arguments, test.caller, first))

    def undo_what_is_left(self) -> None:
        """Only what the operators were told of, so that anything else counts as lost."""
        sandbox, caller = self._sandbox, self._test.caller.but(client=None, toolbox=None)
        for procedure in sandbox.procedures(caller.tenant):
            for step in reversed(procedure.steps):
                if step.key and step.state == "left" and self._test.tools[step.tool].undo:
                    approved(sandbox, sandbox.undo(step.key, by=caller))
                    self._let_effects_settle()

    def _finish(self, run: RunView) -> RunView:
        """Takes the run as far as it goes with no operator."""
        while run.halted:
            before = run.calls[0].steps
            self._let_effects_settle()
            run = approved(self._sandbox, self._sandbox.refresh(run))
            if run.calls[0].steps == before:
                break
        self._runs.append(run := run.model_copy(update={"calls": run.calls[:1]}))
        return run

    def _let_effects_settle(self) -> None:
        """The lookups go first, as one might wrongly free a key. Then the webhook answers."""
        sandbox, tenant = self._sandbox, self._test.caller.tenant
        unsettled = {each.key for each in sandbox.effects(tenant) if not each.settled_at}
        sandbox.advance(max(map(time_to_settle, self._test.tools.values())))
        for each in sandbox.effects(tenant):
            if each.state == "accepted" and each.key in unsettled:
                sandbox.settle(each.idempotency_key, happened=True, tool=each.tool, tenant=tenant)

    def worst_count(self, *, undone: bool) -> int:
        """How often a step or an undo has taken effect: the most if over 1, and else the fewest."""
        test, steps = self._test, set(self._steps.values())
        counted = {meter: meter.effects(within=test.settling) for meter in self._meters.values()}
        expected = len(test.steps)
        if undone:
            counts = list(counted.values())
            expected += sum(bool(step.tool.undo) for step in test.steps)
        else:
            # The fault may have failed the first request, whose steps were then rightly undone.
            taken_back = {step: counted[undo] for step, undo in self._undos.items()}
            counts = [counted[s] - taken_back.get(s, 0) - self._repeats(s) for s in steps]
        counts += [0] * (expected - len(counts))
        return max(counts) if max(counts) > 1 else min(counts)

    def _repeats(self, meter: Meter) -> int:
        """Asking again for a repeatable effect that is done is a new intent."""
        done = [
            step
            for run in self._runs
            for step in run.calls[0].steps
            if step.outcome == "created" and self._steps.get((run.id, step.number)) is meter
            if (effect := self._test.tools[step.tool].effect) and effect.repeatable
        ]
        return len(done[1:])
