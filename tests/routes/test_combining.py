"""Requirements combine without loosening, and a route never lets one person count twice."""

from hypothesis import given
from hypothesis import strategies as st

from ringi.gate.approvals.progress import Progress, Vote
from ringi.gate.approvals.staffing import first_unstaffed
from ringi.gate.requirements import RequiredStage, Requirement, combined
from tests.routes.office import HANAKO, person
from tests.rules.examples import seeded

NAMES = ["hanako", "a", "b", "c", "d", "e", "f"]
GROUPS = ["finance", "legal"]

counts = st.integers(1, 2)
named = st.builds(
    RequiredStage,
    name=st.sampled_from(["manager", "head"]),
    approvers=counts,
    people=st.sets(st.sampled_from(NAMES[1:]), min_size=1, max_size=4).map(sorted).map(tuple),
)
grouped = st.builds(
    lambda group, count: RequiredStage(name=group, groups=(group,), approvers=count),
    st.sampled_from(GROUPS),
    counts,
)
plain = st.builds(RequiredStage.of_groups, st.sets(st.sampled_from(GROUPS), min_size=1), counts)
requirements = st.builds(
    lambda stages: Requirement(stages=tuple(stages), reasons=()),
    st.lists(named | grouped, min_size=1, max_size=3, unique_by=lambda stage: stage.name)
    | st.lists(plain, min_size=1, max_size=1),
)
people = st.builds(
    lambda name, groups: person(name, *groups),
    st.sampled_from(NAMES),
    st.sets(st.sampled_from(GROUPS)),
)
votes = st.builds(
    Vote,
    by=people,
    on_behalf_of=st.none() | people,
    choice=st.just("approve"),
    at=st.just(0.0),
    version=st.just(0),
)


@seeded
@given(st.lists(requirements, min_size=1, max_size=3))
def test_each_stage_of_each_requirement_is_kept_at_least_as_strict(some):
    def covers(kept, asked):
        return (
            kept.approvers >= asked.approvers
            and set(kept.groups) >= set(asked.groups)
            and (asked.people is None or (kept.people and set(kept.people) <= set(asked.people)))
        )

    whole = combined(some)
    for each in some:
        assert whole.approvers >= each.approvers
        assert all(any(covers(kept, asked) for kept in whole.stages) for asked in each.stages)
    assert combined([some[0], some[0]]) == some[0]


@seeded
@given(requirements, st.lists(votes, min_size=10, max_size=25))
def test_nobody_counts_twice_and_no_vote_strands_a_later_stage(required, cast):
    if first_unstaffed(required.stages):
        return
    progress = Progress(required=required, requester=HANAKO, opened_at=0).after(cast)
    names = [name for agreed in progress.agreed for vote in agreed for name in vote.names]
    assert len(names) == len(set(names)) and "hanako" not in names
    rest = [progress.stage.but(approvers=progress.missing), *required.stages[progress.index + 1 :]]
    assert not first_unstaffed(rest, names)


def test_what_release_0_1_0_stored_opens_as_one_stage_and_is_stored_as_it_was():
    stored = {"approvers": 2, "groups": ["approvers", "finance"], "by_requester": False}
    stored |= {"or_requester": False, "reasons": []}
    required = Requirement.model_validate(stored)
    [stage] = required.stages
    assert (stage.name, stage.approvers, required.is_route) == ("approvers+finance", 2, False)
    assert required.model_dump(mode="json") == stored


def test_only_what_release_0_1_0_would_misread_is_stored_in_a_newer_format(office):
    office = office()
    plain, returned, routed = (office.claim(yen, f"C-{yen}") for yen in (1, 2, 60_000))
    office.box.send_back(returned, "No.")
    assert [office.stored(run).format() for run in (plain, returned, routed)] == [1, 2, 2]
