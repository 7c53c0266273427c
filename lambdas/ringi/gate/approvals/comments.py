"""What the people who approved a call wrote, for its requester to read. Pure."""

from collections.abc import Iterable

from ringi.gate.approvals.record import Approval

MAX_CHARACTERS = 6000


def comments_of(approval: Approval) -> str | None:
    """One paragraph for each comment on the version that will run, and for each on an edit."""
    last = len(approval.versions) - 1
    votes = (vote for vote in approval.votes if vote.version == last or vote.choice == "edit")
    return joined(vote.comment for vote in votes)


def joined(comments: Iterable[str | None]) -> str | None:
    said = dict.fromkeys(comment.strip() for comment in comments if comment)
    text = "\n\n".join(filter(None, said))
    return text[: MAX_CHARACTERS - 1] + "…" if len(text) > MAX_CHARACTERS else text or None
