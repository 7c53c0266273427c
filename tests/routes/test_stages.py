"""Stages run in order, each with its own people and its own time."""

from unittest import mock

import pytest

from ringi import DefinitionError, Review, Rule, Stage, tool
from ringi.definitions.groups import named_groups
from ringi.testing import call
from tests.routes.office import (
    APPROVER,
    DAY,
    DIRECTOR,
    FINANCE,
    FUJI,
    FUKU,
    HANAKO,
    HOUR,
    KATO,
    MANAGER,
    MORI,
    over,
    person,
)

LEGAL = Stage("legal", group="legal")


def test_the_manager_and_then_two_of_finance(office):
    office = office(over(50_000, MANAGER, Stage("finance", group="finance", approvers=2)))
    run = office.claim()
    assert (office.view(run).stage, office.view(run).approvers_needed) == ("manager", 3)
    assert office.decide(run, FUJI) == "not_an_approver"
    assert office.decide(run, APPROVER) == "not_found"
    assert office.decide(run, MORI) == "pending"
    assert [(s.state, s.agreed) for s in office.view(run).route] == [
        ("done", ["mori"]),
        ("open", []),
    ]
    assert [office.decide(run, by) for by in (FUJI, FUJI)] == ["pending", "pending"]
    assert not office.paid
    assert office.decide(run, FUKU) == "approved"
    assert (office.outcome(run), office.paid) == ("created", [("C-1", 60_000)])
    assert office.view(run).stage is None


def test_the_sandbox_finds_someone_for_each_stage(office):
    office = office()
    run = office.box.approve(office.box.approve(office.claim()))
    assert [vote.stage for vote in office.view(run).votes] == ["manager", "finance"]
    assert office.paid


def test_one_person_counts_once_in_a_route(office):
    office, both = office(), person("mori", "finance")
    run = office.claim()
    assert [office.decide(run, both) for _ in range(2)] == ["pending", "pending"]
    assert office.decide(run, both, "reject") == "already_counted"
    assert not office.view(run, both).can_decide
    assert len(office.view(run).votes) == 1


@pytest.mark.parametrize(
    "named",
    [[], None, [None], ["hanako"], ["service:batch"], ["shop:4711"], ["gone"], ["", "a b"]],
    ids=str,
)
def test_a_stage_with_nobody_falls_back_or_denies_and_is_never_skipped(office, named):
    issuer = {"url": "https://id.example", "audience": "a", "tenant": "a", "user_prefix": "shop:"}
    rules = over(50_000, MANAGER, FINANCE), over(0, Stage("boss", fallback="directors"), FINANCE)
    office = office(
        *rules, people={"manager": named, "boss": named}, settings={"issuers": [issuer]}
    )
    office.box.update_user(person("gone"), enabled=False)
    [denied] = office.claim().calls
    assert (denied.outcome, denied.error) == ("denied", "no_approver")

    run = office.claim(100)
    assert office.view(run).route[0].fallback == "directors"
    assert office.decide(run, FUJI) == "not_an_approver"
    assert [office.decide(run, by) for by in (DIRECTOR, FUJI)] == ["pending", "approved"]


def test_a_fallback_does_not_decide_while_the_post_is_filled(office):
    office = office(over(0, Stage("manager", fallback="directors")))
    assert office.decide(office.claim(), DIRECTOR) == "not_found"


@pytest.mark.parametrize(
    "as_whom",
    [
        {"outside_the_pool": True},
        {"identity": "vouched", "via": "backend"},
        {"identity": "asserted"},
        {"identity": "service"},
        {"toolbox": "claims", "client": "agent"},
        {"tenant": "tenant-b"},
    ],
    ids=str,
)
def test_only_a_user_of_the_pool_counts_even_under_a_name_that_the_check_gave(office, as_whom):
    office = office()
    run = office.claim()
    impostor = MORI.but(**as_whom)
    assert not office.stored(run).progress.admits(impostor, None, office.deployment.now())
    assert office.decide(run, impostor) == "not_found"


def test_the_requester_never_counts_in_a_group(office):
    office, requester = office(over(0, FINANCE)), person("hanako", "finance")
    assert office.decide(office.claim(by=requester), requester) == "own_request"


@pytest.mark.parametrize("people", ["mori", {"manager": 7}, {"manager": [7]}, {7: []}])
def test_people_of_the_wrong_shape_fail_the_call(office, people):
    assert office(people=people).claim().calls[0].error == "invalid_people"


@pytest.mark.parametrize("given", ["mori", [" mori\n"], {"mori", None}])
def test_a_check_may_give_one_name_without_a_list_or_with_space_around_it(office, given):
    office = office(people={"manager": given})
    assert office.view(office.claim()).route[0].people == ["mori"]


def test_a_name_in_another_letter_case_is_the_same_person(office):
    office = office(people={"manager": ["MORI", "mori", "Hanako"]})
    office.box.update_user(MORI)
    assert office.view(office.claim()).route[0].people == ["mori"]


@pytest.mark.parametrize(
    ("people", "logged"),
    [({"managers": ["mori"]}, "no entry"), ({"manager": ["mori@example.com"]}, "not users")],
)
def test_a_fallback_does_not_hide_a_check_that_names_people_wrongly(office, people, logged):
    office = office(over(0, Stage("manager", fallback="hr")), people=people)
    office.box.update_user(person("mori@example.com"), enabled=False)
    with mock.patch("ringi.gate.routes.logger") as logger:
        assert office.view(office.claim()).route[0].fallback == "hr"
    assert logged in logger.warning.call_args.args[0]
    assert "mori" not in str(logger.warning.call_args)


def test_too_many_people_fail_the_call(office):
    many = {"manager": [f"user-{number}" for number in range(21)]}
    assert "at most 20" in office(people=many).claim().calls[0].message


def test_one_person_cannot_fill_two_stages(office):
    people = {"manager": ["mori"], "head": ["mori"]}
    rules = over(100, MANAGER, Stage("head")), over(0, MANAGER, Stage("head", fallback="directors"))
    office = office(*rules, people=people)
    assert office.claim().calls[0].error == "no_approver"
    run = office.claim(50)
    assert [office.decide(run, by) for by in (MORI, DIRECTOR)] == ["pending", "approved"]


def test_someone_whom_a_later_stage_needs_cannot_use_their_vote_up_early(office):
    people = {"manager": ["mori", "kato"], "head": ["mori"]}
    office = office(over(0, MANAGER, Stage("head")), people=people)
    run = office.claim()
    assert office.decide(run, MORI) == "needed_later"
    assert [office.decide(run, by) for by in (KATO, MORI)] == ["pending", "approved"]


@pytest.mark.parametrize(
    ("rules", "options", "stages"),
    [
        ([over(0, MANAGER, FINANCE), over(0, MANAGER, LEGAL)], {}, "manager finance legal"),
        ([over(0, MANAGER, FINANCE), over(0, LEGAL, FINANCE)], {}, "manager legal finance"),
        ([over(0, MANAGER)], {"approver_group": "audit"}, "manager audit"),
        ([over(0), over(0, MANAGER)], {}, "manager approvers"),
        ([over(0, group="legal"), over(0, MANAGER)], {}, "manager approvers+legal"),
        ([over(0, MANAGER)], {"gate": "self_confirmed"}, "manager"),
        ([over(0, group="legal"), over(0, group="audit")], {}, "approvers+audit+legal"),
    ],
)
def test_every_rule_that_matches_applies(office, rules, options, stages):
    office = office(*rules, **options)
    run = office.claim()
    assert office.stages(run) == stages.split()
    for _ in stages.split():
        assert not office.paid
        office.box.approve(run)
    assert office.paid


def test_more_stages_than_the_limit_deny_the_call(office):
    routes = [over(0, *(Stage(f"{a}{b}", group="finance") for b in range(6))) for a in "ab"]
    assert office(*routes).claim().calls[0].error == "route_too_long"


def test_each_stage_has_its_own_time(office):
    office = office(over(0, MANAGER, Stage("finance", group="finance", timeout=3 * DAY)))
    run = office.claim()
    office.box.advance(23.5 * HOUR)
    office.decide(run, MORI)
    office.box.advance(2.97 * DAY)
    assert office.decide(run, FUJI) == "approved"
    assert office.outcome(run) == "created"
    reminded = [event.detail["stage"] for event in office.events(run, "approval.expiring")]
    assert reminded == ["manager", "finance"]


def test_a_shorter_stage_expires_on_time_without_the_reconciler(office):
    office = office(over(0, MANAGER, Stage("finance", group="finance", timeout=HOUR)))
    run = office.claim()
    office.decide(run, MORI)
    office.box._engine.skip(3601)
    assert office.outcome(run) == "expired"
    assert [stage.state for stage in office.view(run).route] == ["done", "stopped"]


def test_a_route_may_outlast_the_time_for_which_a_conversation_is_kept(office):
    slow = [Stage(name, group="finance", timeout=20 * DAY) for name in ("first", "second")]
    office = office(over(0, *slow))
    script = [call("pay", claim="C-1", yen=5), "Paid."]
    run = office.box.ask("Pay it.", script, caller=HANAKO)
    for by in (FUJI, FUKU):
        office.box.advance(19 * DAY)
        office.decide(run, by)
    assert (office.box.refresh(run).status, office.paid) == ("succeeded", [("C-1", 5)])


def test_an_approved_call_still_runs_after_waiting_for_another_calls_route(office):
    office = office(over(50_000, MANAGER, Stage("finance", group="finance", timeout=5 * DAY)))
    calls = [call("pay", claim="C-1", yen=5), call("pay", claim="C-2", yen=60_000)]
    run = office.box.approve(office.box.ask("Pay both.", [calls, "Paid."], caller=HANAKO))
    office.box.advance(4 * DAY)
    assert [each.outcome for each in office.box.approve(run).calls] == ["created", "created"]


def test_escalation_adds_a_group_and_time_approves_nothing(office):
    manager = Stage("manager", escalate_after=4 * HOUR, escalate_to="directors")
    office = office(over(0, manager, FINANCE))
    run, ignored = office.claim(), office.claim(claim="C-2")
    office.box.advance(3.9 * HOUR)
    assert (office.decide(run, DIRECTOR), office.events(run, "approval.escalated")) == (
        "not_found",
        [],
    )
    for _ in range(2):
        office.box.advance(0.11 * HOUR)
        [told] = office.events(run, "approval.escalated")
    assert told.detail["escalated_to"] == "directors"
    assert office.view(run, MORI).can_decide
    assert office.decide(run, DIRECTOR) == "pending"
    assert office.decide(run, person("dan", "directors")) == "not_an_approver"
    assert office.decide(run, FUJI) == "approved"
    office.box.advance(DAY)
    assert (office.outcome(ignored), office.paid) == ("expired", [("C-1", 60_000)])


def test_a_later_stage_escalates_from_its_own_opening(office):
    finance = Stage("finance", group="finance", escalate_after=HOUR, escalate_to="directors")
    office = office(over(0, MANAGER, finance))
    run = office.claim()
    office.box.advance(5 * HOUR)
    office.decide(run, MORI)
    assert office.decide(run, DIRECTOR) == "not_found"
    office.box.advance(HOUR)
    assert office.decide(run, DIRECTOR) == "approved"


def test_the_deployment_creates_every_group_of_a_route(office):
    manager = Stage("manager", fallback="hr", escalate_after=HOUR, escalate_to="directors")
    groups = named_groups([office(over(0, manager, FINANCE)).agent])
    assert groups == ["approvers", "directors", "finance", "hr"]


@tool(read_only=True)
def unchecked() -> str:
    """Has no check."""


@pytest.mark.parametrize(
    ("define", "says"),
    [
        (lambda: Review("Why.", route=[]), "from 1 to 10"),
        (lambda: Review("Why.", route=["manager"]), "Stage"),
        (lambda: Review("Why.", route=[MANAGER, MANAGER]), "name of its own"),
        (lambda: Review("Why.", route=[MANAGER], approvers=2), "each of its stages"),
        (lambda: Stage(""), "name"),
        (lambda: Stage("a", group="finance", fallback="hr"), "leave out fallback"),
        (lambda: Stage("a", escalate_to="hr"), "both"),
        (lambda: Stage("a", approvers=21), "at most 20"),
        (
            lambda: Rule(unchecked, when=lambda a, c: True, then=Review("Why.", route=[MANAGER])),
            "needs a check",
        ),
    ],
)
def test_a_wrong_route_is_refused_where_it_is_written(define, says):
    with pytest.raises(DefinitionError, match=says):
        define()


@pytest.mark.parametrize(
    ("stage", "says"),
    [
        (Stage("a", escalate_after=DAY, escalate_to="hr"), "expire before it escalates"),
        (Stage("a", timeout=30 * DAY), "outlast its conversation"),
    ],
)
def test_a_stage_that_does_not_fit_the_settings_is_refused(office, stage, says):
    with pytest.raises(DefinitionError, match=says):
        office(over(0, stage))
