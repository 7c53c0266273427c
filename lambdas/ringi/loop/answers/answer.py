"""What a run tells its user. Ringi, not the model, has the last word on effects. Pure."""

from dataclasses import dataclass

from ringi.loop.agent_run import AgentRun
from ringi.loop.answers.notices import notice_lines, plain_name
from ringi.loop.answers.writes import writes_to_tell
from ringi.loop.conversation.markdown import closing_fence, closing_html
from ringi.loop.conversation.turns import Turn
from ringi.loop.delegation.reports import findings_of, sources_of
from ringi.wire.values import JsonObject

_FAILED = ("The request could not be finished.", "リクエストを最後まで処理できませんでした。")
_MODEL_FAILED = (
    "The request could not be finished, because the model did not give a usable answer.",
    "モデルから有効な応答が得られず、リクエストを最後まで処理できませんでした。",
)
_CANCELLED = ("The request was cancelled.", "リクエストは取り消されました。")
_CANCELLED_BY = (
    "The request was cancelled by an operator, {}.",
    "リクエストは、オペレーター {} により取り消されました。",
)
_BLOCKED = ("A content filter blocked this turn.", "コンテンツフィルターにより中止しました。")
_WHY = {
    "max_steps": ("I stopped at the limit on steps.", "ステップ数の上限に達したため中止しました。"),
    "max_tool_calls": (
        "I stopped at the limit on tool calls.",
        "ツール呼び出し回数の上限に達したため中止しました。",
    ),
    "timeout": ("I stopped at the time limit.", "制限時間に達したため中止しました。"),
    "run_spend_cap": (
        "I stopped at the spending limit for one request.",
        "1 回のリクエストの利用上限に達したため中止しました。",
    ),
    "daily_spend_cap": (
        "I stopped at today's spending limit.",
        "本日の利用上限に達したため中止しました。",
    ),
    "repeated_failure": (
        "I stopped because the same call kept failing.",
        "同じ呼び出しが繰り返し失敗したため中止しました。",
    ),
    "paused": ("An operator has paused this agent.", "このエージェントは一時停止中です。"),
    "max_tokens": (
        "The answer was cut off at its length limit.",
        "回答が長さの上限に達したため、途中で終了しました。",
    ),
    "context_window": (
        "The request is too long for the model.",
        "リクエストが長すぎるため、モデルで処理できません。",
    ),
    "invalid_plan": (
        "The request could not be finished, because the model made no valid plan.",
        "有効な計画を作成できず、リクエストを最後まで処理できませんでした。",
    ),
    "guardrail": _BLOCKED,
    "content_filtered": _BLOCKED,
    "cancelled": _CANCELLED,
    "restored": (
        "The records were restored from a backup, so what this request did may not be known.",
        "記録がバックアップから復元されたため、このリクエストの結果は不明な場合があります。",
    ),
    "execution_stopped": _CANCELLED,
}
_NOTHING_DONE = ("Nothing was changed.", "変更は行われていません。")


@dataclass(frozen=True)
class Answer:
    """What a user reads when a run has ended. Any of its parts can be empty."""

    # The model's own words.
    said: str
    # The findings of its delegates, and what is missing.
    findings: str
    sources: str
    # Why the run did not finish, and what became of its writes.
    last_word: str
    # For an agent that declares its answer's type: `said`, as an object.
    output: JsonObject | None

    @property
    def report(self) -> str:
        return "\n\n".join(filter(None, [self.findings, self.sources]))

    @property
    def before_sources(self) -> str:
        return _paragraphs(self.said, self.findings)

    @property
    def text(self) -> str:
        return _paragraphs(self.said, self.report, self.last_word)

    @property
    def notice(self) -> str:
        """All that Ringi adds to the model's words."""
        return _paragraphs(self.report, self.last_word)

    @property
    def before_last_word(self) -> str:
        return _paragraphs(self.said, self.report)

    def within(self, limit: int) -> str:
        """The text, cut in the middle if it is too long, so that the last word is never lost."""
        if len(self.text) <= limit:
            return self.text
        last_word = self.last_word[: limit // 2]
        start = self.before_last_word[: limit - len(last_word) - len("…\n\n")]
        return "\n\n".join(filter(None, [f"{start}…", last_word]))


def answer_parts(run: AgentRun, turn: Turn | None) -> Answer | None:
    """None until the run ends, and after its text has expired."""
    if not run.ended or not turn:
        return None
    last = turn.steps[-1].reply if turn.steps else None
    return Answer(
        said=last.text if last and not last.proposals else "",
        findings="\n\n".join(findings_of(run, turn)),
        sources="\n\n".join(sources_of(run, turn)),
        last_word="\n".join(_last_word(run, turn)),
        output=last.output if last else None,
    )


def answer_of(run: AgentRun, turn: Turn | None) -> str | None:
    answer = answer_parts(run, turn)
    return answer.text if answer else None


def _last_word(run: AgentRun, turn: Turn) -> list[str]:
    answered, reason, japanese = run.status == "succeeded", run.reason or "", run.language == "ja"
    writes = writes_to_tell(turn, answered=answered and run.has_model)
    if answered and not turn.steps[-1].reply.gets_full_notice:
        # An answer that has been given stays as its user read it.
        writes = [write for write in writes if write.was_in_doubt or write.unaccounted]
    lines = notice_lines(writes, run.language, cancelled=run.reason == "cancelled")
    if answered:
        return lines
    why = _WHY.get(reason, _MODEL_FAILED if reason.startswith("model_") else _FAILED)
    # A restore may have lost the record of a write.
    if all(write.not_done for write in writes) and reason != "restored":
        lines.append(_NOTHING_DONE[japanese])
    if run.cancelled_by and reason == "cancelled":
        return [_CANCELLED_BY[japanese].format(plain_name(run.cancelled_by)), *lines]
    return [why[japanese], *lines]


def _paragraphs(*parts: str) -> str:
    """Close a code block or a comment that a model left open, or it would swallow the rest."""
    *earlier, last = [part for part in parts if part] or [""]
    return "\n\n".join(
        [*(part + (closing_fence(part) or closing_html(part)) for part in earlier), last]
    )
