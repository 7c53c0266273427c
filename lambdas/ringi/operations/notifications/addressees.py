"""Whom a notification about an approval is for: the open stage's people, and their deputies."""

from ringi.core.audit_events import Event
from ringi.core.directory import could_be_a_user
from ringi.core.identity import POLICY_ADMINS
from ringi.definitions.groups import named_groups, reviews_of
from ringi.definitions.stages import MAX_PEOPLE, MAX_STAGES
from ringi.gate.deputies import standing_in
from ringi.gate.published.records import InForce
from ringi.gate.services import CallServices
from ringi.wire.values import JsonObject


def addressees_of(deployment: CallServices, event: Event, requester: str) -> JsonObject:
    """A tool's role can put events too, so only declared stages and groups are passed on."""
    agents = deployment.catalog.agents.values()
    declared = set(named_groups(agents))
    stages = {
        stage.name for agent in agents for each in reviews_of(agent) for stage in each.route or ()
    }
    routes = [stage for a in agents for route in a.policy.routes.values() for stage in route]
    stages.update(stage.name for stage in routes)
    # A rule that the tenant has published may ask a group that no definition names.
    if not declared.issuperset(_names(event, "groups") + _names(event, "escalated_to")):
        declared.update(deployment.store.latest(InForce(tenant=event.tenant)).groups)
    groups = [name for name in _names(event, "groups") if name in declared]
    people = _names(event, "people")[:MAX_PEOPLE]
    further = event.detail.get("escalated_to")
    asked = [groups, *([[str(further)]] if further in declared else [])]
    asked = [] if POLICY_ADMINS in groups else asked
    spent = {requester, *_names(event, "used")}
    stage = event.detail.get("stage")
    return {
        "stage": stage if stage in stages else None,
        "groups": groups,
        "people": people,
        "escalated_to": further if further in declared else None,
        "deputies": standing_in(deployment, event.tenant, people, asked, but_not=spent),
    }


def _names(event: Event, field: str) -> list[str]:
    names = str(event.detail.get(field) or "").split()
    return list(filter(could_be_a_user, names[: 2 * MAX_PEOPLE * MAX_STAGES]))
