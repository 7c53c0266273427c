"""Edits, sending back, and what a repeated or late decision is told."""

from ringi import Stage
from ringi.testing import call
from tests.procedures.company import Company, onboard
from tests.routes.office import (
    APPROVER,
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


def test_an_edit_starts_the_route_again_and_removes_no_stage(office):
    office = office()
    run = office.claim()
    office.decide(run, MORI)
    office.box.advance(20 * HOUR)
    assert office.edit(run, FUJI, 100) == "pending"
    seen = office.view(run, MORI)
    assert (office.stages(run), seen.stage) == (["manager", "finance"], "manager")
    assert [(v.counts, v.voided) for v in seen.votes] == [(False, True), (False, False)]
    assert seen.your_vote_voided and seen.awaits_you
    office.box.advance(20 * HOUR)
    assert [office.decide(run, by) for by in (MORI, FUJI)] == ["pending", "approved"]
    assert office.paid == [("C-1", 100)]


def test_a_manager_cannot_lower_an_amount_to_leave_finance_out(office):
    office = office(gate="self_confirmed")
    run = office.claim()
    assert office.edit(run, MORI, 100) == "pending"
    assert (office.view(run).stage, office.paid) == ("finance", [])


def test_an_edit_can_add_stages_and_a_second_edit_can_drop_only_those(office):
    office = office(over(0, MANAGER, FINANCE), over(100_000, Stage("board", group="board")))
    run = office.claim()
    office.edit(run, MORI, 200_000)
    assert office.stages(run) == ["manager", "finance", "board"]
    office.edit(run, FUJI, 10)
    assert office.stages(run) == ["manager", "finance"]


def test_an_edit_into_a_route_keeps_the_original_approver(office):
    office = office()
    run = office.claim(100)
    assert office.edit(run, APPROVER, 60_000) == "pending"
    assert [office.decide(run, by) for by in (MORI, FUJI)] == ["pending", "pending"]
    assert (office.decide(run, APPROVER), office.paid) == ("approved", [("C-1", 60_000)])


def test_an_edit_that_names_another_manager_needs_both(office):
    office = office(
        over(0, MANAGER), people=lambda args: {"manager": ["mori" if args.yen > 9 else "kato"]}
    )
    run = office.claim()
    assert office.edit(run, MORI, 5) == "pending"
    assert (office.decide(run, KATO), office.paid) == ("approved", [("C-1", 5)])


def test_an_edit_that_leaves_a_stage_with_nobody_is_refused(office):
    office = office(over(0, FINANCE), over(100_000, Stage("head")))
    run = office.claim()
    assert office.edit(run, FUJI, 200_000) == "no_approver"
    assert office.view(run).arguments["yen"] == 60_000


def test_sending_back_needs_a_comment_which_the_model_hears(office):
    office = office()
    script = [call("pay", claim="C-1", yen=60_000), "It came back."]
    run = office.box.ask("Pay it.", script, caller=HANAKO)
    for comment in (None, " 　\n"):
        assert office.decide(run, MORI, "send_back", comment=comment) == "comment_required"
    model, heard = office.box._engine.model, []
    converse = model.converse
    model.converse = lambda request, on_text: heard.append(request) or converse(request, on_text)
    [result] = office.box.send_back(run, "Attach the receipt.", by=MORI).calls
    assert (result.outcome, result.comment) == ("sent_back", "Attach the receipt.")
    assert "Attach the receipt." in str(heard[-1]["messages"][-1])
    assert (office.view(run).status, office.view(run).outcome) == ("sent_back", "sent_back")
    assert office.decide(run, MORI, "send_back", comment="Attach the receipt.") == "sent_back"
    assert office.decide(run, MORI) == "already_decided"
    assert not office.paid


def test_a_new_request_shows_the_earlier_ones_with_their_comments(office):
    office = office()
    office.box.send_back(office.claim(), "Attach the receipt.")
    office.box.advance(HOUR)
    office.box.reject(office.claim(70_000, "ｃ-1", by=KATO), "Not yours.")
    office.box.reject(office.claim(claim="C-2"), "Another claim.")
    office.box.advance(HOUR)
    run = office.claim(55_000)

    def told(by):
        return [(each.status, each.votes[0].comment) for each in office.view(run, by).earlier]

    assert told(MORI) == [("rejected", "Not yours."), ("sent_back", "Attach the receipt.")]
    assert told(HANAKO) == [("sent_back", "Attach the receipt.")]


def test_a_procedure_shows_the_earlier_requests_on_its_steps_once(sandbox):
    desk = sandbox(Company().agent())
    assert desk.send_back(onboard(desk), "Wrong start date.").calls[0].outcome == "sent_back"
    [again], [other] = (desk.approvals(onboard(desk, employee)) for employee in ("E-7", "E-8"))
    assert [each.votes[0].comment for each in again.earlier] == ["Wrong start date."]
    assert not other.earlier


def test_a_comment_from_someone_who_has_voted_is_refused_and_not_dropped(office):
    office = office(over(0, Stage("finance", group="finance", approvers=2)))
    run = office.claim()
    for _ in range(2):
        assert office.decide(run, FUJI, comment="Fine.") == "pending"
    assert office.decide(run, FUJI, comment="Wait, check the date.") == "already_voted"
    assert office.decide(run, FUKU) == "approved"
    assert office.decide(run, FUKU, comment="One more thing.") == "already_voted"
    late = person("fumi", "finance")
    assert office.decide(run, late) == "approved"
    assert office.decide(run, late, comment="Me too.") == "already_decided"
    assert [vote.comment for vote in office.view(run).votes] == ["Fine.", None]


def test_a_late_approver_hears_that_an_edit_voided_their_vote(office):
    office = office(over(50_000, approvers=2))
    run = office.claim()
    before = office.view(run).digest
    office.decide(run, APPROVER)
    assert office.edit(run, person("ando", "approvers"), 100) == "approved"
    for digest in (before, None):
        assert office.decide(run, APPROVER, digest=digest) == "already_decided"
        assert "no longer counts, because ando edited" in office.refusal.detail
    assert office.view(run, APPROVER).your_vote_voided


def sent_back(office, **options):
    def call(**more):
        return office.box.call("pay", {"claim": "C-1", "yen": 60_000}, caller=HANAKO, **more)

    first = call(**options)
    office.box.send_back(first, "File the receipt.", by=MORI)
    return first, call


def test_after_a_send_back_a_retry_hears_the_comment_and_the_next_call_asks_again(office):
    office = office()
    first, call = sent_back(office, reason="A taxi.")
    retry = call(reason="A taxi.")
    assert (retry.id, retry.calls[0].comment) == (first.id, "File the receipt.")
    second = call()
    assert second.status == "waiting" and office.view(second, MORI).earlier[0].status == "sent_back"
    office.box.send_back(second, "It is still missing.", by=MORI)
    assert call().calls[0].comment == "It is still missing."


def test_after_a_send_back_a_new_reason_asks_again_at_once(office):
    office = office()
    first, call = sent_back(office, idempotency_key="first")
    second = call(reason="The receipt is filed.")
    assert office.view(second, MORI).model_says == "The receipt is filed."
    assert call(idempotency_key="first").id == first.id != second.id


def test_a_new_reason_does_not_reopen_a_rejection(office):
    office = office()
    first = office.claim()
    office.decide(first, MORI, "reject")
    for reason in ("Please.", "Please!"):
        again = office.box.call(
            "pay", {"claim": "C-1", "yen": 60_000}, caller=HANAKO, reason=reason
        )
        assert again.id == first.id
