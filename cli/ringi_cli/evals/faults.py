"""Whether a run did what its turn expects. Pure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ringi.client import Run
from ringi.core.values import canonical_json, folded
from ringi.definitions.answer_tool import NAME
from ringi.gate.calls.results import NO_FAILURES, WITHHELD
from ringi.wire.calls import CallView
from ringi.wire.values import Json, JsonObject
from ringi_cli.evals.cases import ExpectedCall, Turn

_OUTCOME_OF = {"reject": "rejected", "send_back": "sent_back"}


@dataclass(frozen=True)
class Observed:
    run: Run
    # Every run below it, by id.
    children: Mapping[str, Run]
    # For each approval that the eval edited, by id: the arguments that the model gave.
    before_edits: Mapping[str, JsonObject]

    def asked(self, call: CallView) -> JsonObject:
        return self.before_edits.get(call.approval_id or "", call.arguments)

    @property
    def withheld(self) -> list[str]:
        calls = (call for run in (self.run, *self.children.values()) for call in run.calls)
        return [call.tool for call in calls if _is_withheld(call)]


def fault_of(turn: Turn, seen: Observed) -> str | None:
    """None if it passes."""
    run = seen.run
    if run.status not in ([turn.status] if turn.status else ["succeeded", "waiting"]):
        why = run.reason or ("it took too long" if run.status == "running" else None)
        wanted = f", and not {turn.status}" if turn.status else ""
        return f"The run's status is {run.status}{f' ({why})' if why else ''}{wanted}."
    if fault := _fault_in_calls(turn, turn.calls, run, seen):
        return fault
    if (turn.answer_contains or turn.output is not None) and not run.ended_at:
        return "The run waits, with no answer."
    for text in turn.answer_contains:
        if folded(text) not in folded(run.answer or ""):
            return f"The answer lacks {text!r}."
    if turn.output is None:
        return None
    if run.output is None:
        return "The run has no typed output."
    return (differs := difference(turn.output, run.output)) and f"Output: {differs}."


def unexpected_so_far(
    expected: Sequence[ExpectedCall] | None, run: Run, seen: Observed
) -> str | None:
    """For a run that waits: whether its calls so far are the start of those expected."""
    if expected is None:
        return None
    made = _calls_of(run)
    if fault := _fault_in_order(expected, made, is_whole=False):
        return fault
    for want, call in zip(expected, made, strict=False):
        if differs := difference(want.arguments, seen.asked(call)):
            return f"{call.tool}: {differs}."
        child = seen.children.get(call.child_run_id or "")
        if child and (fault := unexpected_so_far(want.calls, child, seen)):
            return f"{call.tool}: {fault}"
    return None


def listed_approvals(expected: Sequence[ExpectedCall] | None, run: Run, seen: Observed) -> set[str]:
    """The ids of the approvals whose calls the case lists."""
    listed = set()
    for want, call in zip(expected or (), _calls_of(run), strict=False):
        listed.add(call.approval_id or call.id)
        if child := seen.children.get(call.child_run_id or ""):
            listed |= listed_approvals(want.calls, child, seen)
    return listed


def difference(wanted: Json, got: Json, path: str = "") -> str | None:
    """An object may have more fields than those wanted, at any depth. A list must be whole."""
    parts: list[tuple[Json, Json, str]]
    if isinstance(wanted, dict) and isinstance(got, dict):
        prefix = f"{path}." if path else ""
        parts = [(value, got.get(name), prefix + name) for name, value in wanted.items()]
    elif isinstance(wanted, list) and isinstance(got, list) and len(wanted) == len(got):
        parts = [(value, got[index], f"{path}[{index}]") for index, value in enumerate(wanted)]
    elif wanted == got and isinstance(wanted, bool) == isinstance(got, bool):
        return None
    else:
        return f"expected {path or 'it'} {canonical_json(wanted)}, got {canonical_json(got)}"
    return next(filter(None, (difference(*part) for part in parts)), None)


def _calls_of(run: Run) -> list[CallView]:
    return [call for call in run.calls if call.tool != NAME]


def _fault_in_order(
    expected: Sequence[ExpectedCall], made: Sequence[CallView], *, is_whole: bool
) -> str | None:
    wanted, found = ([call.tool for call in calls] for calls in (expected, made))
    if found == (wanted if is_whole else wanted[: len(found)]):
        return None
    return f"Expected {', '.join(wanted) or 'no call'}, got {', '.join(found) or 'no call'}."


def _fault_in_calls(
    turn: Turn, expected: Sequence[ExpectedCall] | None, run: Run, seen: Observed
) -> str | None:
    made = _calls_of(run)
    if expected is None:
        expected = [ExpectedCall(tool=call.tool) for call in made]
    if fault := _fault_in_order(expected, made, is_whole=True):
        return fault
    for want, call in zip(expected, made, strict=True):
        if fault := _fault_in_call(turn, want, call, seen):
            return f"{call.tool}: {fault}"
    return None


def _fault_in_call(turn: Turn, want: ExpectedCall, call: CallView, seen: Observed) -> str | None:
    if differs := difference(want.arguments, seen.asked(call)):
        return f"{differs}."
    if not _ended_as_expected(turn, want, call):
        wanted = " ".join(filter(None, [" or ".join(want.outcome), want.error])) or "success"
        got = call.outcome + (f" ({call.error})" if call.error not in (None, call.outcome) else "")
        why = "Pass --allow-writes to run it." if _is_withheld(call) else call.message
        return f"expected {wanted}, got {got}. {why or ''}".rstrip()
    if want.result is not None and (differs := difference(want.result, call.result, "result")):
        return f"{differs}."
    if child := seen.children.get(call.child_run_id or ""):
        return _fault_in_calls(turn, want.calls, child, seen)
    return "it asked no other agent, so it made no calls." if want.calls else None


def _ended_as_expected(turn: Turn, want: ExpectedCall, call: CallView) -> bool:
    if want.outcome or want.error:
        fits = not want.outcome or call.outcome in want.outcome
        return fits and want.error in (None, call.error)
    # The eval itself is why these did not run. If it votes, though, it must see each call through.
    own_doing = [_OUTCOME_OF.get(each.decision) for each in turn.decisions] or ["pending"]
    return call.outcome in (*NO_FAILURES, *own_doing) or _is_withheld(call)


def _is_withheld(call: CallView) -> bool:
    return (call.outcome, call.error) == (WITHHELD.outcome, WITHHELD.error)
