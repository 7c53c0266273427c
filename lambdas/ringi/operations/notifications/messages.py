"""What a notification says: ids, a link and, if the deployment asks for it, a summary. Pure."""

import json
from datetime import UTC, datetime
from urllib.parse import quote

from ringi.core.audit_events import Event, EventType
from ringi.loop.agent_run import AgentRun
from ringi.wire.values import JsonObject

SOURCE = "ringi"
TYPES: dict[EventType, str] = {
    "approval.requested": "approval.requested",
    # Each stage is a request to its own people.
    "approval.stage_opened": "approval.requested",
    "approval.escalated": "approval.escalated",
    "approval.expiring": "approval.expiring",
    "deputy.named": "deputy.named",
    "deputy.ended": "deputy.ended",
    "effect.in_doubt": "effect.in_doubt",
    "effect.accepted": "effect.accepted",
    "effect.contradicted": "effect.contradicted",
    "effect.correction_proposed": "effect.correction_proposed",
    "effect.corrected": "effect.corrected",
    "effect.undone": "effect.undone",
    "effect.done": "effect.settled",
    "effect.failed": "effect.settled",
    "procedure.needs_operator": "procedure.needs_operator",
    "run.ended": "run.ended",
}
# Those that need a person, in English and in Japanese.
HEADLINES = {
    "approval.requested": ("Approval needed", "承認の依頼があります"),
    "approval.expiring": ("An approval is about to expire", "承認の期限が近づいています"),
    "approval.escalated": ("An approval was escalated", "承認がエスカレーションされました"),
    "deputy.named": ("A deputy was named", "代理人が指定されました"),
    "deputy.ended": ("A deputy's period was ended", "代理が終了しました"),
    "effect.in_doubt": ("An action's outcome is unknown", "結果が不明な処理があります"),
    "procedure.needs_operator": ("A procedure was left half done", "途中で終わった手順があります"),
    "effect.contradicted": (
        "An action's outcome was contradicted",
        "記録と食い違う報告がありました",
    ),
    "effect.correction_proposed": (
        "A correction needs a second operator",
        "訂正の確認依頼があります",
    ),
}
# A summary quotes arguments. In a chat, these could end its code span, or make a mention or a link,
# so their full-width forms take their place.
_NOT_MARKUP = {ord(each): ord(each) + 0xFEE0 for each in "`<>@"}


def detail_of(event: Event, root: AgentRun, tool: str, console_url: str) -> JsonObject:
    """`root` is the run that a person started, whichever run below it the event belongs to."""
    detail: JsonObject = {
        "id": f"{event.trail}/{event.id}",
        "type": TYPES[event.type],
        "at": datetime.fromtimestamp(event.at, UTC).isoformat(timespec="milliseconds"),
        "tenant": root.tenant,
        "user": root.caller.user,
        "agent": root.agent,
        "run_id": root.id,
        "session_id": root.session_id,
        "reference": root.caller_reference,
        "url": f"{console_url}/runs/{root.id}",
    }
    subject, _, state = event.type.partition(".")
    if subject == "run":
        return detail | {"status": root.status, "reason": root.reason}
    detail |= {"tool": tool}
    if subject == "procedure":
        link = f"{console_url}/operations#procedures"
        return detail | {
            "call_id": event.call_id,
            "reason": event.detail.get("reason"),
            "url": link,
        }
    if subject == "approval":
        link = f"{console_url}/approvals/{quote(event.call_id or '', safe='')}"
        return detail | {"approval_id": event.call_id, "url": link}
    link = f"{console_url}/operations" if detail["type"] in HEADLINES else detail["url"]
    return detail | {"call_id": event.call_id, "state": state, "url": link}


def deputy_detail(event: Event, console_url: str) -> JsonObject:
    return {
        "id": f"{event.trail}/{event.id}",
        "type": TYPES[event.type],
        "at": datetime.fromtimestamp(event.at, UTC).isoformat(timespec="milliseconds"),
        "tenant": event.tenant,
        **{name: event.detail.get(name) for name in ("user", "deputy", "starts_at", "ends_at")},
        "by": event.actor.user if event.actor else None,
        "url": f"{console_url}/deputies",
    }


def _attributes(detail: JsonObject) -> JsonObject:
    """`users` and `groups` say whom the message is for. A subscription can filter on them."""
    texts = {name: detail.get(name) for name in ("tenant", "type", "agent", "tool", "stage")}
    users = [*detail.get("people", ()), *detail.get("deputies", ())]
    if "deputy" in detail:
        users = [detail["user"], detail["deputy"]]
    groups = [*detail.get("groups", ()), *filter(None, [detail.get("escalated_to")])]
    return {
        name: {"DataType": "String", "StringValue": text} for name, text in texts.items() if text
    } | {
        name: {"DataType": "String.Array", "StringValue": json.dumps(names, ensure_ascii=False)}
        for name, names in (("users", users), ("groups", groups))
        if names
    }


def for_people(detail: JsonObject) -> JsonObject:
    """An SNS message. It leaves out the user's name, which a chat could take for markup."""
    headlines = HEADLINES[detail["type"]]
    title, link = " / ".join(headlines), detail["url"]
    subject = about = detail["tenant"]
    if "tool" in detail:
        subject = detail["tool"]
        stage = f", {detail['stage']}" if detail.get("stage") else ""
        about = f"{subject} ({detail['agent']}, {detail['tenant']}{stage})"
    summary = detail.get("summary", {})
    lines = [*dict.fromkeys(summary[language] for language in sorted(summary)), about]
    quoted = "".join(f"`{line.translate(_NOT_MARKUP)}`\n" for line in lines)
    content = {"textType": "client-markdown", "title": title, "description": quoted + link}
    for_email = "\n".join([title, "", *lines, link, ""])
    # Amazon Q shows only this form.
    for_chat = json.dumps({"version": "1.0", "source": "custom", "content": content})
    return {
        "Subject": f"[Ringi] {headlines[0]}: {subject}"[:99],
        "MessageStructure": "json",
        "Message": json.dumps({"default": for_chat, "email": for_email}),
        "MessageAttributes": _attributes(detail),
    }
