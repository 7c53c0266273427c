"""The sentences that say what became of a procedure and of each of its steps. Pure."""

from collections.abc import Callable

from ringi.gate.calls.results import NOT_FINAL, Result
from ringi.wire.procedures import StepView

_PROCEDURE = {
    "created": ("Done: {}.", "実行済み: {}。"),
    "replayed": ("Already done earlier: {}.", "以前に実行済み: {}。"),
    "partly_done": ("Only partly done: {}.", "一部のみ実行済み: {}。"),
    "pending": ("Not finished: {}.", "未完了: {}。"),
}
_NOT_DONE = ("Not done: {}.", "未実行: {}。")
_STEP = {
    "created": ("done.", "実行済み。"),
    "replayed": ("already done earlier.", "以前に実行済み。"),
    "undone": ("done, and then undone.", "実行後に取り消しました。"),
    "not_run": ("not run.", "未実行。"),
    "pending": ("not finished.", "未完了。"),
    "accepted": ("accepted, and under way.", "受付済みで、処理中です。"),
    "in_doubt": ("outcome unknown, and being checked.", "結果は不明で、確認中です。"),
}
_FAILED = ("not done. {}", "未実行。{}")
_LEFT = (
    "done, and could not be undone. The operators have been told.",
    "実行済みで、取り消せませんでした。オペレーターに通知しています。",
)
_UNDO_UNSETTLED = (
    "done, and it is not yet known whether it was undone.",
    "実行済みで、取り消しの結果は未確定です。",
)
_LINE = ("Step {}, {}: {}", "ステップ {} {}: {}")


def procedure_lines(
    what: str,
    result: Result,
    *,
    japanese: bool,
    name: Callable[[str], str],
    why: Callable[[Result], str],
) -> list[str]:
    """`name` makes a text safe to show, and `why` words a failure."""
    heading = _PROCEDURE.get(result.error or result.outcome, _NOT_DONE)
    lines = [heading[japanese].format(what)]
    for step in result.steps:
        on = (step.key if step.has_acted else None) or step.entity
        subject = name(step.tool) + (f" ({name(on)})" if on else "")
        lines.append(_LINE[japanese].format(step.number, subject, _fate(step, japanese, why)))
    return lines


def _fate(step: StepView, japanese: bool, why: Callable[[Result], str]) -> str:
    if step.left:
        return _LEFT[japanese]
    if step.undo and step.undo.outcome in NOT_FINAL:
        return _UNDO_UNSETTLED[japanese]
    if words := _STEP.get(step.outcome):
        return words[japanese]
    return _FAILED[japanese].format(why(Result(outcome=step.outcome, error=step.error)))
