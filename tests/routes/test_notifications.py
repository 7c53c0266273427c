"""Each stage's people, their deputies and an escalation's group are told."""

import json

from ringi import Stage
from ringi.core.audit_events import operations_trail, read_trail
from ringi.core.settings import NotificationWiring
from ringi.operations.notifications.messages import TYPES, for_people
from tests.harness.notifications import details_of
from tests.routes.office import DAY, FINANCE, FUJI, HANAKO, HOUR, KATO, MORI, OPERATOR, over, person

WIRING = NotificationWiring(bus="", topic="", console_url="https://console.example")


def told(office, events):
    """Each message's type, stage, and the users and groups that a subscription can filter on."""
    details = details_of(office.deployment, WIRING, [e for e in events if e.type in TYPES])
    for attributes in (for_people(each)["MessageAttributes"] for each in details):
        values = {name: each["StringValue"] for name, each in attributes.items()}
        lists = (json.loads(values.get(name, "[]")) for name in ("users", "groups"))
        yield values["type"], values.get("stage"), *lists


def test_each_stage_and_its_escalation_go_to_their_own_people(office):
    manager = Stage("manager", escalate_after=HOUR, escalate_to="directors")
    office = office(over(0, manager, FINANCE))
    for each, deputy in (
        (MORI, KATO),
        (FUJI, person("saito")),
        (person("fuku", "finance"), HANAKO),
        (person("abe", "approvers"), person("ando")),
    ):
        office.box.name_deputy(each, deputy, DAY)
    run = office.claim()
    office.box.advance(2 * HOUR)
    office.decide(run, MORI)
    assert list(told(office, office.events(run))) == [
        ("approval.requested", "manager", ["mori", "kato"], []),
        ("approval.escalated", "manager", ["mori", "kato"], ["directors"]),
        ("approval.requested", "finance", ["saito"], ["finance"]),
    ]


def test_the_person_and_the_deputy_hear_of_an_operators_appointment(office):
    office = office()
    office.box.name_deputy(MORI, KATO, DAY, by=OPERATOR)
    events = read_trail(
        office.deployment.store, "tenant-a", operations_trail(office.deployment.now())
    )
    assert list(told(office, events)) == [("deputy.named", None, ["mori", "kato"], [])]


def test_words_that_a_tool_put_in_an_event_are_not_passed_on(office):
    office = office()
    [event] = office.events(office.claim())
    forged = event.but(detail={"stage": "<!channel>", "groups": "x", "escalated_to": "y"})
    named = event.but(type="deputy.named")
    assert list(told(office, [forged, named])) == [("approval.requested", None, [], [])]
