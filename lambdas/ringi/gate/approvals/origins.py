"""Where an approval's values came from, as its approver is told. Pure."""

from ringi.gate.approvals.record import Approval
from ringi.gate.calls.provenance import ATTACHMENT, sentence_about
from ringi.wire.origins import OriginView


def origins_of(approval: Approval) -> list[OriginView]:
    """An approver's edit makes what was found out about that argument untrue."""
    proposed, current = approval.versions[0].arguments, approval.current.arguments
    has_attachments = ATTACHMENT in approval.untrusted_sources
    return [
        OriginView(
            **origin.model_dump(),
            sentence=sentence_about(origin, has_attachments=has_attachments),
            suspect=origin.place in ("untrusted", "free_text"),
        )
        for origin in (approval.provenance.origins if approval.provenance else ())
        if origin.argument in current and current[origin.argument] == proposed[origin.argument]
    ]
