"""Run a write through every crash point, and count its effects."""

from collections.abc import Callable, Hashable, Mapping
from unittest import mock

from ringi.core.errors import DefinitionError
from ringi.definitions.procedures import Procedure
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.calls.results import EFFECT_UNKNOWN
from ringi.testing.faults import Saboteur
from ringi.testing.meter import Meter
from ringi.testing.procedure_crashes import ProcedureTest
from ringi.testing.sandbox import CUSTOMER, Sandbox
from ringi.testing.trials import (
    FIRST_PATIENCE_SECONDS,
    Arguments,
    Count,
    CrashReport,
    Observed,
    Trial,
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


def crash_test(
    sandbox: Sandbox,
    tool: AnyTool,
    *,
    prepare: Callable[[], Arguments],
    count: Count | Mapping[AnyTool, Count],
    caller: Caller = CUSTOMER,
) -> CrashReport:
    """`prepare` sets up a fresh case and returns its arguments. `count` counts that case's effects.

    For a procedure, `count` maps each step's tool, and each undo, to such a function. That gets the
    arguments of the step or the undo.

    After each fault Ringi recovers, and the user asks again. It empties the sandbox's own records.
    It raises AssertionError unless it can see, and so break, the request that makes the effect.
    """
    if isinstance(tool, Procedure):
        if not isinstance(count, Mapping):
            raise DefinitionError(
                f"{tool.name} is a procedure. Give count a function for each of its tools, "
                f"as in count={{{tool.uses[0].name}: …}}."
            )
        return CrashReport(tuple(ProcedureTest(sandbox, tool, prepare, count, caller).trials()))
    if isinstance(count, Mapping):
        raise DefinitionError(f"{tool.name} is not a procedure, so give count one function.")
    if not tool.effect:
        raise DefinitionError(f"{tool.name} has no Effect, so nothing keeps it from running twice.")
    effect, settling = tool.effect, 0.0

    def trial(
        tried: set[Hashable] | None, patience: float, expected: tuple[str, int] | None
    ) -> Observed:
        nonlocal settling
        sandbox._store.clear()
        arguments = prepare()
        meter = Meter(lambda: count(arguments))
        saboteur = Saboteur(tool, meter, tried, patience, expected)
        with (
            mock.patch.object(sandbox._engine, "around_delivery", saboteur.around),
            quiet_once_struck(saboteur),
        ):
            run = first = request(sandbox, tool, arguments, caller)
        if run.calls[0].outcome in EFFECT_UNKNOWN:
            # An accepted effect's lookup is asked too, as it might wrongly free the key.
            sandbox.advance(time_to_settle(tool))
            run = sandbox.refresh(run)
        # Asking again for a repeatable effect that is done is a new intent.
        if not (effect.repeatable and run.calls[0].outcome == "created"):
            ask_again(sandbox, tool, arguments, caller, run)
        if meter.lag:
            # This server acts after it answers, so a count taken at once could miss a repeat.
            settling = max(settling, 2 * meter.lag, FIRST_PATIENCE_SECONDS)
        effects = meter.effects(within=settling)
        unknown = has_unknown_effects(sandbox, caller)
        result = Trial(saboteur.struck or "no fault", effects, verdict_on(effects, unknown=unknown))
        return Observed(result, saboteur, first)

    with lookup_must_answer(tool.name, effect):
        return CrashReport(tuple(every_trial(tool.name, trial)))
