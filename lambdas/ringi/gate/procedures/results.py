"""What became of a procedure, worked out from its steps. Pure."""

from collections.abc import Sequence

from ringi.core.excerpts import MAX_RESULT_CHARACTERS, clipped
from ringi.definitions.procedures import OnFailure
from ringi.gate.calls.results import EFFECT_DONE, NOT_FINAL, PENDING, Result, errored
from ringi.gate.procedures.records import StepRecord
from ringi.gate.runs.procedures import Cursor
from ringi.wire.codes import CallError
from ringi.wire.procedures import StepView, UndoView
from ringi.wire.values import JsonObject

# However many steps share a result's room, each may return this much.
LEAST_ROOM = 500
_CUT_SHORT: dict[str, str] = {
    "run_ended": "It was cancelled.",
    "run_lost": "Its run ended first.",
    "rejected": "Its approval had expired, and an approver rejected the remaining steps.",
    "sent_back": "Its approval had expired, and an approver sent the remaining steps back.",
    "stale": "An undo has changed what the remaining steps act on.",
    "approval_expired": "Its approval had expired, and nobody renewed it in time.",
}


def is_done(result: Result | None) -> bool:
    return result is not None and result.outcome in EFFECT_DONE


def needs_undoing(step: StepRecord) -> bool:
    """A step that replayed an earlier effect is not this procedure's to undo."""
    is_own = step.result is not None and step.result.outcome == "created"
    return is_own and not is_done(step.undo_result)


def why_left(step: StepRecord) -> str | None:
    if not needs_undoing(step):
        return None
    return step.undo_result.error if step.undo_result else None if step.undo else "no_undo"


def fitted(result: Result, steps: int) -> Result:
    """A step's result, with a value that leaves room for those of the other steps."""
    room = max(LEAST_ROOM, MAX_RESULT_CHARACTERS // (2 * steps))
    return result.but(value=clipped(result.value, room))


def view_of(step: StepRecord, *, left: bool = False, otherwise: str = "not_run") -> StepView:
    result, undo = step.result, step.undo_result
    outcome = result.outcome if result else otherwise
    return StepView(
        number=step.number,
        tool=step.tool,
        entity=step.entity,
        key=step.effect_key,
        outcome="undone" if is_done(undo) else outcome,
        error=result.error if result and outcome != "pending" else None,
        message=result.message if result else None,
        undo=UndoView(tool=step.undo, **undo.model_dump(include=_OF_AN_UNDO))
        if step.undo and undo
        else None,
        left=left,
    )


_OF_AN_UNDO = {"outcome", "error", "message", "key"}


def with_steps(result: Result, views: Sequence[StepView], values: Sequence[object] = ()) -> Result:
    """Add the steps twice: typed for Ringi's own account, and as the value for the caller."""
    listed = [_listed(view) for view in views]
    for each, value in zip(listed, values, strict=False):
        each.update({} if value is None else {"result": value})
    return result.but(steps=tuple(views), value={"steps": listed})


def _listed(view: StepView) -> JsonObject:
    listed = view.model_dump(exclude={"entity"}, exclude_defaults=True)
    if view.outcome in EFFECT_DONE:
        listed.pop("message", None)
    return listed


def final_result(steps: Sequence[StepRecord], on_failure: OnFailure, why: str | None) -> Result:
    """`on_failure` is "undo" only if it did undo. `why` is the code of what cut it short."""
    was_undoing = on_failure == "undo"
    succeeded = not was_undoing and all(is_done(s.result) and not s.undo_result for s in steps)
    views = [view_of(step, left=was_undoing and needs_undoing(step)) for step in steps]
    values = [step.result.value if step.result else None for step in steps]
    if not succeeded:
        result = _failure(views, on_failure, why)
    elif not steps:
        result = Result(outcome="ok", message="It has no steps, so there was nothing to do.")
    elif any(view.outcome == "created" for view in views):
        result = Result(outcome="created", message="Every step is done.")
    else:
        result = Result(outcome="replayed", message="Every step had already been done.")
    return with_steps(result, views, values)


def _failure(views: Sequence[StepView], on_failure: OnFailure, why: str | None) -> Result:
    """The message alone tells the whole truth, because a model may get only part of the value."""
    stands = [view for view in views if view.outcome == "created"]
    groups = {
        "Failed": [view for view in views if view.error and view.outcome not in EFFECT_DONE],
        "Undone": [view for view in views if view.outcome == "undone"],
        "Done, and could not be undone" if on_failure == "undo" else "Done": stands,
        "Done earlier, and left as it was": [v for v in views if v.outcome == "replayed"],
        "Not run": [view for view in views if view.outcome == "not_run"],
    }
    said = [_CUT_SHORT.get(why, f"It could not go on ({why}).")] if why else []
    said += [f"{name}: {_numbered(group)}." for name, group in groups.items() if group]
    if stands and on_failure != "continue":
        said.append("The operators have been told what is left.")
    code: CallError = "partly_done" if stands else "procedure_failed"
    opening = "Only some of its steps are done." if stands else "Nothing of it remains."
    return errored(code, " ".join([f"This procedure did not finish. {opening}", *said]))


def _numbered(views: Sequence[StepView]) -> str:
    if len(views) == 1:
        return f"step {views[0].number} ({views[0].tool})"
    return f"steps {', '.join(str(view.number) for view in views)}"


def result_so_far(steps: Sequence[StepRecord], cursor: Cursor | None) -> Result:
    """For a procedure that its run has not finished. `cursor` is None until it begins."""
    remain = "not_run" if cursor and cursor.undoing else "pending"
    views = [view_of(step, otherwise=remain) for step in steps]
    if not cursor:
        state = "It is about to begin."
    elif cursor.renewing:
        state = f"Step {cursor.number} and those after it wait for a new approval."
    else:
        what = f"{'The undo of step' if cursor.undoing else 'Step'} {cursor.number}"
        state = f"{what} of {cursor.steps} " + ("is not settled." if cursor.awaits else "is next.")
    message = f"This procedure has not finished. {state} It goes on by itself, so do not repeat it."
    # It has not been screened, so it holds nothing that a tool wrote.
    quiet = [v.but(message=None, undo=v.undo and v.undo.but(message=None)) for v in views]
    return with_steps(PENDING.but(message=message), quiet)


def interrupted_result(steps: Sequence[StepRecord]) -> Result:
    """For a procedure whose run was ended before it could finish or undo its steps."""
    views = [view_of(step) for step in steps]
    unsettled = [view for view in views if view.outcome in NOT_FINAL]
    if not unsettled and all(view.outcome in EFFECT_DONE for view in views):
        return final_result(steps, "stop", None)
    result = _failure([view for view in views if view not in unsettled], "stop", "run_lost")
    if unsettled:
        message = f"The run ended with {_numbered(unsettled)} not settled. Do not try it again."
        result = errored("partly_done", f"{message} The operators have been told what is left.")
    return with_steps(result, views)
