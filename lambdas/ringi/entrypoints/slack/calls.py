"""How Slack shows an approval's call: whole, or not at all. Pure."""

from collections.abc import Iterable, Iterator

from ringi.entrypoints.slack import blocks
from ringi.entrypoints.slack.blocks import exact, prose
from ringi.entrypoints.slack.words import Words
from ringi.gate.approvals.descriptions import Description
from ringi.gate.approvals.origins import origins_of
from ringi.gate.approvals.reasons import reasons_of
from ringi.gate.approvals.record import Approval
from ringi.wire.procedures import PlannedStep
from ringi.wire.text import Language
from ringi.wire.values import JsonObject

# Slack refuses a message at about 12,000 characters. This leaves room for votes and buttons.
MAX_CALL_BYTES = 7000


def call_blocks(approval: Approval, language: Language) -> list[JsonObject] | None:
    """All that the digest covers, and why it needs approval. None if any of it would not fit.

    None too for a further effect on an entity, whose approver must first see the earlier ones.
    """
    parts = [list(part) for part in _parts(approval, language)]
    longest = max(blocks.length_of(line) for part in parts for line in part)
    if approval.repetition or longest > blocks.SECTION_CHARACTERS:
        return None
    shown = [section for part in parts for section in blocks.sections(part)]
    return shown if blocks.size_of(shown) <= MAX_CALL_BYTES else None


def _parts(approval: Approval, language: Language) -> Iterator[Iterable[str]]:
    """Each part begins a new section."""
    t, current = Words(language), approval.current
    words, preview = current.description or Description(), dict(current.preview)
    if words.summary:
        yield [prose(words.summary[language])]
    yield _circumstances(approval, t)
    given = [*_fields(current.arguments, words, language)]
    yield [t("message.arguments"), *given] if given else [t("message.no_arguments")]
    yield (
        f"⚠ {_name(origin.argument)}: {prose(origin.sentence[language])}"
        for origin in origins_of(approval)
        if origin.suspect
    )
    if approval.is_procedure:
        steps = map(PlannedStep.model_validate, preview.pop("steps"))
        on_failure = preview.pop("on_failure")
        lines = (line for step in steps for line in _step(step, on_failure, language))
        yield [t(f"step.on_{on_failure}"), *lines]
    if preview:
        yield [t("message.preview"), *_fields(preview, words, language)]
    if reasons := reasons_of(approval):
        yield [t("message.why"), *(f"• {prose(reason.text[language])}" for reason in reasons)]
    if approval.effect:
        yield [t("message.key", key=exact(approval.effect_key))]


def _circumstances(approval: Approval, t: Words) -> Iterator[str]:
    requester = approval.requester
    yield t("message.requester", user=exact(requester.user), agent=approval.agent)
    if requester.identity != "verified":
        yield t(f"message.{requester.identity}")
    if requester.client:
        yield t("message.client", client=exact(requester.client))
    if approval.effect and (undone := approval.effect.undone_key):
        yield t("message.undoes", key=exact(str(undone)))
    if approval.was_edited:
        yield t("message.edited")


def _step(step: PlannedStep, on_failure: str, language: Language) -> Iterator[str]:
    t, words = Words(language), Description(labels=step.labels, units=step.units)
    summary = f": {prose(step.summary[language])}" if step.summary else ""
    yield f"{step.number}. {step.tool}{summary}"
    yield from _fields(step.arguments, words, language)
    if step.preview:
        yield t("message.preview")
        yield from _fields(step.preview, words, language)
    if step.key:
        yield t("message.key", key=exact(step.key))
    if step.skipped:
        yield t("step.skipped", why=step.skipped)
    elif step.undo:
        yield t("step.undo", tool=step.undo, arguments=exact(step.undo_arguments))
    elif on_failure == "undo":
        yield t("step.no_undo")


def _fields(values: JsonObject, words: Description, language: Language) -> Iterator[str]:
    for name, value in values.items():
        shown = _name(name)
        if label := words.labels.get(name):
            shown = f"{prose(label[language])} ({shown})"
        unit = f" {prose(words.units[name][language])}" if name in words.units else ""
        yield f"• {shown}: {exact(value)}{unit}"


def _name(name: str) -> str:
    """A model or a tool's data can choose a name, which could otherwise imitate a second field."""
    return name if name.isascii() and name.isidentifier() else exact(name)
