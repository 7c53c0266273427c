"""Sentences for the outcomes that any agent's calls can have."""

import json

from ..conversation import Conversation, Exchange

SUCCESSES = ("ok", "created", "replayed")

_MAX_QUOTED = 300

# These outcomes say what is true of the effect, so no error code may speak for them.
_OUTCOMES = {
    "in_doubt": (
        "実行されたかどうか、結果は不明です。担当者の確認をお待ちください。",
        "The outcome is unknown: it may or may not have happened. An operator will check.",
    ),
    "accepted": (
        "受け付けられ、処理中です。まだ完了していません。",
        "It was accepted and is under way. It is not finished yet.",
    ),
    "pending": (
        "まだ処理中で、結果は出ていません。",
        "It is still in progress, with no result yet.",
    ),
    "conflict": (
        "別の内容の依頼がすでにあるため、実行しませんでした。",
        "It was not done, because it conflicts with an earlier request.",
    ),
    "rejected": (
        "承認者が却下したため、実行しませんでした。",
        "It was not done: an approver rejected it.",
    ),
    "sent_back": (
        "承認者が差し戻したため、実行しませんでした。",
        "It was not done: an approver sent it back.",
    ),
    "expired": (
        "承認の期限が切れたため、実行しませんでした。",
        "It was not done: the approval request expired.",
    ),
}
_ERRORS = {
    "invalid_arguments": ("指定された内容が正しくありません。", "The arguments were not valid."),
    "tool_not_allowed": ("この操作は許可されていません。", "That action is not allowed."),
    "tool_timeout": ("時間内に応答がありませんでした。", "The tool did not answer in time."),
}


def success(exchange: Exchange, conversation: Conversation, description: str | None) -> str:
    report = exchange.report
    sentences = [description or f"{exchange.tool}: {_quote(report.get('result'))}"]
    if report.get("arguments", exchange.arguments) != exchange.arguments:
        sentences.append(
            conversation.pick("承認者が内容を変更しました。", "An approver edited the request.")
        )
    if report["outcome"] == "replayed":
        sentences.append(
            conversation.pick(
                "すでに実行済みのため、再実行はしていません。",
                "This was already done earlier, and was not repeated.",
            )
        )
    return " ".join(sentences + _comment(exchange, conversation))


def setback(exchange: Exchange, conversation: Conversation, explanation: str | None) -> str:
    report = exchange.report
    code = str(report.get("error") or report["outcome"])
    if report["outcome"] in _OUTCOMES:
        sentence = conversation.pick(*_OUTCOMES[report["outcome"]])
        code = report["outcome"]
    elif code in _ERRORS:
        sentence = conversation.pick(*_ERRORS[code])
        if code == "invalid_arguments" and report.get("message"):
            sentence += f" {_quote(report['message'])}"
    else:
        general = conversation.pick("完了できませんでした。", "It could not be completed.")
        sentence = explanation or f"{general} {_quote(report.get('message', ''))}".strip()
    subject = _quote(", ".join(_quote(value) for value in exchange.arguments.values()))
    sentences = [f"{exchange.tool}({subject}): {sentence} ({code})"]
    return " ".join(sentences + _comment(exchange, conversation))


def _comment(exchange: Exchange, conversation: Conversation) -> list[str]:
    if not (comment := exchange.report.get("comment")):
        return []
    return [conversation.pick("承認者のコメント: ", "The approver's comment: ") + _quote(comment)]


def _quote(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _MAX_QUOTED else f"{text[:_MAX_QUOTED]}…"
