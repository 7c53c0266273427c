"""How Slack shows an approval's call: whole, or not at all. Pure."""

from collections.abc import Iterator

from ringi.definitions.agents import all_tools, with_delegates
from ringi.definitions.catalog import Catalog
from ringi.definitions.procedures import Procedure
from ringi.entrypoints.slack import blocks
from ringi.entrypoints.slack.blocks import exact, prose
from ringi.entrypoints.slack.words import Words
from ringi.gate.approvals.descriptions import Description
from ringi.gate.approvals.reasons import reasons_of
from ringi.gate.approvals.record import Approval
from ringi.wire.text import Language
from ringi.wire.values import JsonObject

# Slack refuses a message at about 12,000 characters. This leaves room for votes and buttons.
MAX_CALL_BYTES = 7000


def kept_out_of_slack(catalog: Catalog, agent_name: str, tool_name: str) -> bool:
    """Whether any policy keeps this tool out of Slack, or a tool whose call it could reveal."""
    agent = catalog.agents.get(agent_name)
    tool = catalog.reachable_tool(agent_name, tool_name)
    if not (agent and tool):
        # The policy that kept it out may have been removed with it.
        return True
    listed = {name for each in catalog.agents.values() for name in each.policy.keep_out_of_slack}
    # An undo is given the arguments of the call that it reverses.
    listed |= {each.undo.name for each in map(catalog.tool, listed) if each and each.undo}
    # A plan restates the request, and so the arguments of any tool that could serve it.
    reached = all_tools(with_delegates([agent]).values()) if tool.is_plan else []
    steps = tool.uses if isinstance(tool, Procedure) else ()
    return any(each.name in listed for each in (tool, *reached, *steps))


def call_blocks(approval: Approval, language: Language) -> list[JsonObject] | None:
    """All that the digest covers, and why it needs approval. None if any of it would not fit."""
    t, current = Words(language), approval.current
    words = current.description or Description()
    given = [*_fields(current.arguments, words, language)] or [t("message.no_arguments")]
    reasons = [f"• {prose(reason.text[language])}" for reason in reasons_of(approval)]
    parts = [
        [prose(words.summary[language])] if words.summary else [],
        [*_requester(approval, t), *([t("message.edited")] if approval.versions[1:] else [])],
        [t("message.arguments"), *given],
        [t("message.preview"), *_fields(current.preview, words, language)] * bool(current.preview),
        [t("message.why"), *reasons] * bool(reasons),
        [t("message.key", key=exact(approval.effect_key))] if approval.effect else [],
    ]
    if any(blocks.length_of(line) > blocks.SECTION_CHARACTERS for part in parts for line in part):
        return None
    shown = [section for part in parts for section in blocks.sections(filter(None, part))]
    return shown if blocks.size_of(shown) <= MAX_CALL_BYTES else None


def _requester(approval: Approval, t: Words) -> Iterator[str]:
    requester = approval.requester
    yield t("message.requester", user=exact(requester.user), agent=approval.agent)
    if requester.identity != "verified":
        yield t(f"message.{requester.identity}")
    if requester.client:
        yield t("message.client", client=exact(requester.client))


def _fields(values: JsonObject, words: Description, language: Language) -> Iterator[str]:
    for name, value in values.items():
        # A model or a tool's data can choose a name, which could then imitate a second field.
        shown = name if name.isascii() and name.isidentifier() else exact(name)
        if label := words.labels.get(name):
            shown = f"{prose(label[language])} ({shown})"
        unit = f" {prose(words.units[name][language])}" if name in words.units else ""
        yield f"• {shown}: {exact(value)}{unit}"
