"""Give a call's route the people whom its check named, or deny the call if they are too few."""

from ringi.core.telemetry import logger
from ringi.definitions.stages import MAX_STAGES
from ringi.gate.approvals.staffing import first_unstaffed
from ringi.gate.calls.results import Result, denied
from ringi.gate.requirements import People, Requirement
from ringi.gate.services import CallServices
from ringi.wire.callers import Caller


def staffed(
    deployment: CallServices, required: Requirement, people: People, requester: Caller
) -> Requirement:
    """Keep only active users of the pool in the requester's tenant, and never the requester."""
    wanted = {stage.name for stage in required.stages if stage.people == ()}
    names = {name for stage in wanted for name in people.get(stage, ())}
    found = (deployment.directory.person(requester.tenant, name) for name in sorted(names))
    spelt = {name: each.user for name, each in zip(sorted(names), found, strict=True) if each}
    kept = {}
    for stage in sorted(wanted):
        given = people.get(stage, ())
        users = {spelt[name] for name in given if name in spelt}
        kept[stage] = sorted(user for user in users if user.lower() != requester.user.lower())
        # A fallback would otherwise hide a misspelt stage, or mail addresses given for user names.
        if stage not in people:
            logger.warning("The check's people has no entry for a stage", stage=stage)
        elif unknown := sum(name not in spelt for name in given):
            logger.warning("The check named people who are not users", stage=stage, count=unknown)
    return required.with_people(kept)


def why_impassable(required: Requirement) -> Result | None:
    """The denial of a call whose staffed route nobody could complete. No stage is ever skipped."""
    if sum(not stage.plain for stage in required.stages) > MAX_STAGES:
        message = f"This call would need more than {MAX_STAGES} stages of approval. It did not run."
        return denied("route_too_long", message)
    if stage := first_unstaffed(required.stages):
        message = (
            f"This call needs approval at the stage {stage.name}, and too few people can give it. "
            "It did not run."
        )
        return denied("no_approver", message)
    return None
