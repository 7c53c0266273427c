"""What Ringi itself says in a chat, in the user's language. Pure."""

import re

from ringi.entrypoints.agentcore.settings import AgentCoreSettings
from ringi.loop.agent_run import Language
from ringi.loop.conversation.markdown import one_line
from ringi.wire.calls import CallView
from ringi.wire.values import Json, JsonObject

# Room for the longest comments, even if many of their characters have to be escaped.
MAX_COMMENT_CHARACTERS = 12_000

_NOTES = {
    "approval": (
        "**Waiting for approval:** {call}\n\n[Open the approval]({url}), or run `{command}`. "
        "A reply in this chat approves nothing.",
        "**承認待ち:** {call}\n\n[承認依頼を開く]({url})か、`{command}` を実行してください。"
        "このチャットで返信しても承認にはなりません。",
    ),
    "later": (
        "This request goes on. Send any message later to hear its outcome.",
        "このリクエストは継続中です。後でメッセージを送ると、結果をお知らせします。",
    ),
    "plan": ("**Plan**", "**計画**"),
    "after": (" (after {steps})", "（{steps} の後）"),
    "earlier": ("**About your earlier request**", "**先ほどのリクエストについて**"),
    "now": ("**About your new message**", "**今回のメッセージについて**"),
    "withdrawn": (
        "*The reply above was interrupted. Please disregard it.*",
        "*上の応答は中断されたため、取り消します。*",
    ),
    "confirmed": ("Confirmed", "確認済み"),
    "edited": ("An approver changed the arguments.", "承認者が引数を変更しました。"),
    "comment": ("Comment: {comment}", "コメント: {comment}"),
}
_DONE = ("Done", "実行済み")
_NOT_DONE = ("Not done", "未実行")
# By a call's status.
_OUTCOMES = {
    "ok": _DONE,
    "created": _DONE,
    "replayed": ("Already done earlier", "以前に実行済み"),
    "rejected": ("Rejected, and not done", "却下（未実行）"),
    "sent_back": ("Sent back, and not done", "差し戻し（未実行）"),
    "expired": ("Not approved in time, and not done", "承認期限切れ（未実行）"),
    **dict.fromkeys(("running", "halted"), ("Under way", "処理中")),
    "waiting": ("Waiting for approval", "承認待ち"),
    "approved_waiting": ("Approved, and waiting for another call", "承認済み（他の処理待ち）"),
    "queued": ("Waiting for another call", "他の処理待ち"),
    "held": ("Approved, and waiting for its service", "承認済み（復旧待ち）"),
    "being_undone": ("Done, and being undone", "実行済み（取り消し中）"),
    "undone": ("Done, and since undone", "実行後に取り消し済み"),
    "partly_done": ("Partly done", "一部のみ実行済み"),
    "uncertain": ("Outcome unknown", "結果不明"),
    "accepted": ("Accepted, and under way", "受付済み（処理中）"),
    "in_doubt": ("Outcome unknown, and being checked", "結果不明（確認中）"),
}
_MENTION = re.compile(r"(approvals approve )?\b([0-9a-f]{32})(-\d{1,3}-\d{1,3})\b")


def note(name: str, language: Language, **fields: str) -> str:
    return _NOTES[name][language == "ja"].format(**fields)


def plan(language: Language, steps: list[JsonObject]) -> str:
    lines = (
        f"{number}. `{step['agent']}`: {' '.join(step['task'].split())}"
        + (note("after", language, steps=", ".join(map(str, after))) if after else "")
        for number, step in enumerate(steps, start=1)
        for after in [step.get("after")]
    )
    return "\n".join([note("plan", language), "", *lines])


def _call(tool: str, arguments: Json) -> str:
    return f"`{tool}`" if arguments is None else f"`{tool} {one_line(arguments)}`"


def approval(
    settings: AgentCoreSettings, language: Language, approval_id: str, tool: str, arguments: Json
) -> str:
    stage = f" --stage {settings.stage}" if settings.stage else ""
    return note(
        "approval",
        language,
        call=_call(tool, arguments),
        url=settings.approval_url.replace("{id}", approval_id),
        command=f"ringi approvals approve {approval_id}{stage}",
    )


def outcome(language: Language, call: CallView) -> str:
    words = _OUTCOMES.get(call.status or call.outcome, _NOT_DONE)
    verdict = words[language == "ja"]
    told_already = call.kind == "plan" and not call.edited
    if call.kind == "plan" and call.outcome == "ok":
        verdict = note("confirmed", language)
    what = _call(call.tool, None if told_already else call.arguments)
    parts = [f"**{verdict}:** {what} (`{call.id}`)"]
    if call.edited:
        parts.append(note("edited", language))
    if call.comment:
        whole = f"`{one_line(call.comment, MAX_COMMENT_CHARACTERS)}`"
        parts.append(note("comment", language, comment=whole))
    return " ".join(parts)


def runs_left_waiting(answers: list[str]) -> list[str]:
    """The runs with an approval that these answers ask for, and give no outcome of."""
    mentions = _MENTION.findall("\n".join(answers))
    asked_last = {(run_id, call): bool(asking) for asking, run_id, call in mentions}
    return list(dict.fromkeys(run_id for (run_id, _), asked in asked_last.items() if asked))
