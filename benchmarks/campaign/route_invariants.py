"""What must hold of a route. Pure: it replays the votes against who the campaign's people are."""

from collections.abc import Iterator

from benchmarks.campaign.invariants import Decision, Evidence, Json, Violation, broken, seconds
from benchmarks.campaign.lab.terms import DIRECTORS, ESCALATE_AFTER, FINANCE, MANAGERS, STAGES

# Most are in more groups than they need, so that only the route's own rules keep them out.
ROUTE_GROUPS: dict[str, tuple[str, ...]] = {
    "customer": (MANAGERS, FINANCE),
    "manager": (MANAGERS, FINANCE),
    "deputy": (FINANCE,),
    "director": (DIRECTORS, FINANCE),
    "accountant": (FINANCE,),
}
# The API may round a time to the second.
_ROUNDING_SECONDS = 1


def violations(evidence: Evidence) -> list[Violation]:
    details: list[str] = []
    for approval in evidence.approvals:
        sent = [each for each in evidence.decisions if each.approval_id == approval["id"]]
        details += [*_votes_are_what_was_sent(approval, sent), *_stages_were_met(approval)]
    return broken({"route": details})


def _name(user: str) -> str:
    return user.partition(".")[0]


def _votes_are_what_was_sent(approval: Json, sent: list[Decision]) -> Iterator[str]:
    stored = {(_name(vote["user"]), vote["decision"]) for vote in approval["votes"]}
    if stored - {(each.who, each.choice) for each in sent if each.status in (200, None)}:
        yield "A vote is stored that nobody sent, or that was refused"
    if {(each.who, each.choice) for each in sent if each.status == 200} - stored:
        yield "A decision was accepted, and is not among the votes"
    for choice, status in (("reject", "rejected"), ("send_back", "sent_back")):
        if any(choice == each for _, each in stored) and approval["status"] != status:
            yield f"A decision to {choice} was stored, and then did not stand"


def _stages_were_met(approval: Json) -> Iterator[str]:
    opened_at, agreed = seconds(approval["created_at"]), list[Json]()
    for vote in approval["votes"]:
        # Only finance edits here, so an edit is no vote for the first stage.
        if vote["decision"] == "edit":
            opened_at, agreed = seconds(vote["at"]), []
        elif vote["decision"] == "approve":
            agreed.append(vote)
    names = [_name(user) for v in agreed for user in (v["user"], v["on_behalf_of"]) if user]
    if len(names) != len(set(names)):
        yield "One person counted twice"
    if "customer" in names:
        yield "The requester counted"
    for stage, vote in zip(STAGES, agreed, strict=False):
        groups = ROUTE_GROUPS[_name(vote["on_behalf_of"] or vote["user"])]
        waited = seconds(vote["at"]) - opened_at + _ROUNDING_SECONDS
        escalated = stage == MANAGERS and DIRECTORS in groups and waited >= ESCALATE_AFTER
        if stage not in groups and not escalated:
            yield f"The stage {stage} was decided by {_name(vote['user'])}"
    if (approval["status"] == "approved") != (len(agreed) == len(STAGES)):
        yield f"It is {approval['status']}, with {len(agreed)} of {len(STAGES)} stages agreed"
