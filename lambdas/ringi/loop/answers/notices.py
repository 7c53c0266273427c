"""The sentences that say what became of a run's writes, in English and Japanese. Pure."""

import re
from collections.abc import Sequence

from ringi.gate.calls.results import EFFECT_UNKNOWN, Result
from ringi.loop.agent_run import Language
from ringi.loop.answers.step_notices import procedure_lines
from ringi.loop.answers.writes import Write
from ringi.loop.conversation.markdown import quoted
from ringi.wire.values import JsonObject

MAX_DIFFERENCES = 8

_WORDS = {
    "done": ("Done: {}.", "実行済み: {}。"),
    "too_late": (
        "This went through, and cancelling did not undo it: {}.",
        "次の処理は実行済みで、リクエストを取り消しても元には戻りません: {}。",
    ),
    "summary": ("“{}”", "「{}」"),
    "replayed": ("Already done earlier: {}.", "以前に実行済み: {}。"),
    "ran": (
        "Ran: {}. It is not known whether this changed anything.",
        "呼び出し済み: {}。変更が行われたかどうかは不明です。",
    ),
    "in_doubt": (
        "Outcome unknown, and being checked: {}. Please do not repeat it.",
        "結果は不明で、確認中です: {}。同じ依頼を繰り返さないでください。",
    ),
    "accepted": (
        "Accepted, and under way: {}. It is not finished yet. Please do not repeat it.",
        "受付済みで、処理中です: {}。まだ完了していません。同じ依頼を繰り返さないでください。",
    ),
    "maybe_sent": ("May or may not have been sent: {}.", "送信されたかどうかは不明です: {}。"),
    "maybe_done": (
        "Outcome unknown: {}. It may have taken effect, so please check before you repeat it.",
        "結果は不明です: {}。実行された可能性があるため、やり直す前に確認してください。",
    ),
    "settled": ("Confirmed as not done: {}.", "実行されなかったことを確認しました: {}。"),
    "not_done": ("Not done: {}.", "未実行: {}。"),
    "plan": ("the plan", "計画"),
    "edited": (
        "An approver changed it to {}, from {}.",
        "承認者が {1} を {0} に変更しました。",
    ),
    "in_place_of": ("It used {}, and not {}.", "内容は {1} ではなく {0} です。"),
    "failed": ("It failed ({}).", "エラーになりました（{}）。"),
    "refused": ("It was refused ({}).", "拒否されました（{}）。"),
}
_OUTCOMES = {
    "conflict": (
        "It conflicts with an earlier request for the same thing.",
        "同じ対象への以前の依頼と競合しています。",
    ),
    "rejected": ("It was rejected.", "却下されました。"),
    "sent_back": ("It was sent back for changes.", "差し戻されました。"),
    "expired": ("Its approval expired.", "承認の期限が切れました。"),
}
_LIMIT = ("A limit was reached.", "上限に達しました。")
_OUTDATED = (
    "Something changed while it waited.",
    "待機している間に状況が変わりました。",
)
_DENIALS = {
    "denied_by_rule": ("A rule does not allow it.", "ルールにより許可されていません。"),
    "tool_not_allowed": ("This agent cannot do that.", "このエージェントでは実行できません。"),
    "amount_cap": ("It is not within today's limit.", "本日の上限を超えるためです。"),
    "rate_limited": ("It was asked for too often.", "短時間に依頼が集中したためです。"),
    "circuit_open": ("Its service is not available.", "連携先のサービスを利用できません。"),
    "paused": ("An operator has paused it.", "オペレーターが一時停止しています。"),
    "run_ended": ("The request ended first.", "実行前にリクエストが終了しました。"),
    **dict.fromkeys(("max_steps", "max_tool_calls", "too_many_calls", "timeout"), _LIMIT),
    "too_many_steps": _LIMIT,
    "write_withheld": ("The request was only a trial.", "試行のためのリクエストでした。"),
    **dict.fromkeys(("stale", "definition_changed", "restored"), _OUTDATED),
}
_INVALID = ("Its details were not valid.", "指定した内容が正しくありませんでした。")
# A name that Markdown shows as it is, and that cannot pass for a link or a sentence.
_PLAIN = re.compile(r"(?!www\.)[^\W_][\w@:%#+.-]{0,500}", re.IGNORECASE)

# A sentence that has no markup and no link in it, and that cannot close its own quotation marks.
_PLAIN_SENTENCE = re.compile(
    r"(?!.*(www\.|://))([^\W_]|[ ,.:%#+/()$¥￥、。（）・-])+", re.IGNORECASE
)


def notice_lines(
    writes: Sequence[Write], language: Language, *, cancelled: bool = False
) -> list[str]:
    """One line for each write. Calls that only ran share the last line."""
    say = _Sentences(writes, language, cancelled=cancelled)
    lines = [say.line(write) for write in writes if not say.is_brief(write)]
    if ran := dict.fromkeys(plain_name(w.proposal.ref.tool) for w in writes if say.is_brief(w)):
        lines.append(say.words("ran", ", ".join(ran)))
    return list(dict.fromkeys(lines))


def plain_name(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else quoted(text)


def _differences(*versions: JsonObject) -> list[str]:
    """Each version of a call's arguments, without those that are the same in all."""
    names = {name: None for each in versions for name in each}
    differing = [n for n in names if any(each.get(n) != versions[0].get(n) for each in versions)]
    return [
        ", ".join(
            f"{plain_name(name)} {quoted(each.get(name))}" for name in differing[:MAX_DIFFERENCES]
        )
        + (", …" if len(differing) > MAX_DIFFERENCES else "")
        for each in versions
    ]


class _Sentences:
    def __init__(self, writes: Sequence[Write], language: Language, *, cancelled: bool) -> None:
        self._writes, self._japanese, self._cancelled = writes, language == "ja", cancelled

    def words(self, name: str, *values: str) -> str:
        return _WORDS[name][self._japanese].format(*values)

    def is_brief(self, write: Write) -> bool:
        """Nothing has to be said of it but that its tool ran."""
        alike = (each for each in self._writes if each.subject == write.subject)
        return all(each.only_ran for each in alike)

    def line(self, write: Write) -> str:
        if write.result.steps:
            what, result = self._what(write), write.result
            lines = procedure_lines(
                what, result, japanese=self._japanese, name=plain_name, why=self._why
            )
            return "\n".join(lines)
        verdict = _verdict(write)
        if verdict == "done" and self._cancelled:
            sentences = [self.words("too_late", self._in_plain_words(write))]
        else:
            sentences = [self.words(verdict, self._what(write))]
        if verdict == "not_done":
            sentences.append(self._why(write.result))
        if write.result.arguments is not None:
            edit = _differences(write.arguments, write.asked_for)
            sentences.append(self.words("edited", *edit))
        if others := [each for each in write.in_place_of if each != write.arguments]:
            used, *unused = _differences(write.arguments, *others)
            sentences.append(self.words("in_place_of", used, " / ".join(dict.fromkeys(unused))))
        return ("" if self._japanese else " ").join(sentences)

    def _in_plain_words(self, write: Write) -> str:
        """Whoever cancels expects that nothing happened, and a ledger key would not tell them."""
        if not (summary := write.result.summary):
            return self._what(write, by_entity=True)
        words = summary.ja if self._japanese else summary.en
        return self.words("summary", words) if _PLAIN_SENTENCE.fullmatch(words) else quoted(words)

    def _what(self, write: Write, *, by_entity: bool = False) -> str:
        """The tool and what it acts on, and the arguments that tell it from calls like it."""
        proposal, key = write.proposal, write.result.key
        if proposal.is_plan:
            return self.words("plan")
        # An operator finds an effect by its key. A write that was not done has no effect to find.
        by_entity = by_entity or _verdict(write) == "not_done"
        on = proposal.entity if by_entity and proposal.entity else key
        parts = [plain_name(proposal.ref.tool), *([f"({plain_name(on)})"] if on else [])]
        alike = [each.arguments for each in self._writes if each.subject == write.subject]
        if any(each != write.arguments for each in alike):
            parts.append(f"[{_differences(write.arguments, *alike)[0]}]")
        return " ".join(parts)

    def _why(self, result: Result) -> str:
        if known := _OUTCOMES.get(result.outcome):
            return known[self._japanese]
        code = result.error or result.outcome
        if result.outcome == "denied":
            known = _DENIALS.get(code)
            return known[self._japanese] if known else self.words("refused", plain_name(code))
        if code == "invalid_arguments":
            return _INVALID[self._japanese]
        return self.words("failed", plain_name(code))


def _verdict(write: Write) -> str:
    outcome = write.result.outcome
    if write.succeeded:
        return "ran" if write.only_ran else "replayed" if outcome == "replayed" else "done"
    if outcome in EFFECT_UNKNOWN:
        return outcome
    if write.unknown:
        return "maybe_sent" if write.proposal.sends else "maybe_done"
    return "settled" if write.was_in_doubt or write.result.error == "not_performed" else "not_done"
