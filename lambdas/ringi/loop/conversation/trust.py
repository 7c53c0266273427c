"""Which untrusted text a session holds. Pure."""

from ringi.gate.calls.provenance import ATTACHMENT, CLIENT_HISTORY
from ringi.gate.calls.results import Result
from ringi.loop.conversation.messages import ProposedCall
from ringi.loop.conversation.turns import History


def carries_untrusted_text(proposal: ProposedCall, result: Result) -> bool:
    """Whether a result may hold untrusted text. An error message can, as well as a value."""
    spoke = result.outcome in ("ok", "created", "replayed", "error", "in_doubt", "accepted")
    return proposal.untrusted and spoke


def untrusted_sources(history: History) -> tuple[str, ...]:
    """The sources of untrusted text that the model has read in this session.

    Each reply and recap copies the list, so it outlasts the turn that read the text.
    """
    sources = set(history.recap.untrusted_sources)
    for turn in history.turns:
        sources.update(name for step in turn.steps for name in step.reply.untrusted_sources)
        sources.update(
            p.ref.tool for p, result in turn.all_calls() if carries_untrusted_text(p, result)
        )
        sources.update(turn.prompt.untrusted_sources)
        if turn.prompt.attachments:
            sources.add(ATTACHMENT)
        if turn.prompt.hearsay:
            sources.add(CLIENT_HISTORY)
    return tuple(sorted(sources))
