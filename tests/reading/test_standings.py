"""An approval's request, its call's outcome, and what would stop the call."""

from datetime import timedelta

import pytest

from ringi import Agent, Checked, Effect, Policy, Unavailable, anyone, tool
from ringi.testing import call


def read(lab, approval_id):
    return lab.user("approver-1").read(f"/v1/approvals/{approval_id}")


def pause(lab, target, reason="The bank is down."):
    operator = lab.user("operator-1")
    path = f"/v1/pauses/{target}"
    answer = operator.put(path, json={"reason": reason}) if reason else operator.delete(path)
    assert answer.status_code == 200


def erase_session(lab, run):
    assert lab.user("customer-1").delete(f"/v1/sessions/{run['session_id']}").status_code == 200


def test_the_request_is_the_message_of_that_turn_until_its_session_is_erased(lab, refund):
    earlier = lab.user("customer-1").ask("Hello")
    run, approval_id = refund(session_id=earlier["session_id"])
    listed = lab.user("approver-1").read("/v1/approvals")["items"]
    assert [each["request"] for each in listed] == [run["prompt"]]
    lab.user("approver-1").decide(approval_id)
    assert read(lab, approval_id)["request"] == run["prompt"]
    erase_session(lab, run)
    lab.user("customer-1").ask("Something new", session_id=run["session_id"])
    assert read(lab, approval_id)["request"] is None


def test_a_paid_refund_and_one_that_conflicted_read_differently_even_after_erasure(lab, refund):
    order, approver = lab.new_order(), lab.user("approver-1")
    (first, paid), (second, late) = refund(1200, order), refund(900, order)
    assert (read(lab, late)["outcome"], read(lab, late)["key_taken"]) == ("pending", False)
    approver.decide(paid)
    assert read(lab, late)["key_taken"]
    approver.decide(late)

    def outcomes():
        views = [read(lab, each) for each in (paid, late)]
        return [(view["status"], view["outcome"], view["key_taken"]) for view in views]

    assert outcomes() == [("approved", "created", False), ("approved", "conflict", False)]
    erase_session(lab, first)
    erase_session(lab, second)
    assert outcomes() == [("approved", "created", False), ("approved", "conflict", False)]


@pytest.mark.parametrize("target", ["tool/refund_order", "agent/support"])
def test_an_approval_stays_pending_during_a_pause_and_says_why(lab, refund, target):
    order, approver = lab.new_order(), lab.user("approver-1")
    (_, kept), (_, rejected) = refund(order=order), refund()
    pause(lab, target)
    edit = {"decision": "edit", "arguments": {"order_id": order, "amount": 5}}
    for refused in (approver.decide(kept), approver.decide(kept, **edit)):
        assert (refused.status_code, refused.json()["code"]) == (409, "paused")
    view = read(lab, kept)
    assert (view["status"], view["votes"]) == ("pending", [])
    assert view["paused"]["reason"] == "The bank is down."
    assert lab.user("customer-1").read(f"/v1/approvals/{kept}")["paused"]["reason"] is None
    assert approver.decide(rejected, "reject").json()["outcome"] == "rejected"
    pause(lab, target, None)
    approver.decide(kept)
    assert (read(lab, kept)["outcome"], read(lab, kept)["paused"]) == ("created", None)


def test_a_pause_just_after_the_vote_shows_in_the_outcome(lab, refund, monkeypatch):
    run, approval_id = refund()
    with monkeypatch.context() as patch:
        patch.setattr(lab.engine, "run_until_quiet", lambda: None)
        assert lab.user("approver-1").decide(approval_id).json()["outcome"] == "pending"
        pause(lab, "tool/refund_order")
    lab.advance(1)
    for _ in range(2):
        view = read(lab, approval_id)
        assert (view["outcome"], view["outcome_error"]) == ("denied", "paused")
        assert "一時停止" in view["outcome_message"]["ja"]
        erase_session(lab, run)


def test_a_call_that_was_not_approved_has_the_outcome_that_its_run_gives_it(lab, refund):
    (cancelled, withdrawn), (waited, expired) = refund(), refund()
    customer = lab.user("customer-1")
    customer.post(f"/v1/runs/{cancelled['id']}/cancel")
    lab.advance(4 * 86_400)
    for run, approval_id in ((cancelled, withdrawn), (waited, expired)):
        [ended], view = customer.read(f"/v1/runs/{run['id']}")["calls"], read(lab, approval_id)
        assert (view["outcome"], view["outcome_error"]) == (ended["outcome"], ended["error"])


def test_every_approvers_comment_reaches_the_requester(lab, refund):
    run, approval_id = refund(3500)
    lab.user("approver-1").decide(approval_id, comment="Fine by me.")
    lab.user("approver-2").decide(approval_id, comment="Sorry for the wait.")
    ended = lab.user("customer-1").read(f"/v1/runs/{run['id']}")
    assert ended["calls"][0]["comment"] == "Fine by me.\n\nSorry for the wait."
    assert "Sorry for the wait." in ended["answer"], "The model hears it too"


def agent_with(write, **fields):
    policy = Policy(approval_required=[write.name])
    return Agent(name="helper", instructions="Help.", tools=[write], policy=policy, **fields)


def asking(helper, prompt="Do it.", **arguments):
    run = helper.ask(prompt, [call("act", **arguments), "Done."])
    return run, helper.approvals(run)[0]


def writer(body=lambda: "done", check=anyone, **effect):
    @tool(effect=Effect(operation="act", entity="on", **effect), check=check)
    def act(on: str, how: int = 1) -> str:
        """Act."""
        return body()

    return act


@pytest.mark.parametrize(("case_sensitive", "taken"), [(False, True), (True, False)])
def test_the_key_is_taken_under_another_spelling_too(sandbox, case_sensitive, taken):
    helper = sandbox(agent_with(writer(case_sensitive=case_sensitive)))
    (first, _), (second, waiting) = asking(helper, on="a-1"), asking(helper, on="A-1")
    helper.approve(first)
    assert helper.approval(waiting).key_taken is taken
    assert (helper.approve(second).calls[0].outcome == "conflict") is taken


def test_only_an_effect_since_the_check_takes_a_repeatable_key(sandbox):
    done = []
    write = writer(
        lambda: done.append(1) or "done", lambda a, c: Checked(version=len(done)), repeatable=True
    )
    helper = sandbox(agent_with(write))
    helper.approve(asking(helper, on="a")[0])
    helper.advance(timedelta(seconds=5))
    (second, _), (_, waiting) = asking(helper, on="a", how=2), asking(helper, on="a", how=3)
    assert not waiting.key_taken
    helper.approve(second)
    assert helper.approval(waiting).key_taken


def test_a_failed_effect_takes_no_key_and_its_approval_gives_the_tools_message(sandbox):
    def refuse():
        raise Unavailable("closed", "The bank is closed.")

    helper = sandbox(agent_with(writer(refuse)))
    (first, failed), (_, waiting) = asking(helper, on="a"), asking(helper, on="a", how=2)
    helper.approve(first)
    failed = helper.approval(failed)
    assert (failed.outcome, failed.outcome_message.en) == ("error", "The bank is closed.")
    assert not helper.approval(waiting).key_taken


def test_an_unknown_outcome_follows_the_ledger_and_keeps_its_comment(sandbox):
    found = []

    def look(args, call):
        return found[0]

    helper = sandbox(agent_with(writer(lambda: 1 / 0, lookup=look)))
    run, approval = asking(helper, on="a")
    helper.edit(run, {"how": 2}, "Two is enough.")
    assert helper.approval(approval).outcome == "in_doubt"
    found.append("done")
    helper.advance(timedelta(hours=2))
    [ended] = helper.refresh(run).calls
    assert (helper.approval(approval).outcome, ended.outcome) == ("created", "created")
    assert ended.comment == "Two is enough."


def test_a_long_request_keeps_its_start_and_its_end(sandbox):
    _, approval = asking(sandbox(agent_with(writer())), f"Read {'x ' * 5000}and act.", on="a")
    assert approval.request.startswith("Read")
    assert approval.request.endswith("and act.")
    assert len(approval.request) < 2010


def test_a_delegated_call_shows_the_persons_message_and_not_the_models_task(sandbox):
    lead = Agent(
        name="lead", instructions="Lead.", delegates=[agent_with(writer(), description="Acts.")]
    )
    team = sandbox(lead)
    run = team.ask(
        "My own words.",
        {"lead": [call("ask_helper", task="Act on a.")], "helper": [call("act", on="a")]},
    )
    assert [each.request for each in team.approvals(run)] == ["My own words."]
