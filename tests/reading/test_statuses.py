"""Every status that a call can have, as the API, the CLI and the console show it."""

import re
from typing import get_args

import pytest

from ringi.core.storage.records import Table
from ringi.entrypoints.agentcore import notes
from ringi.gate.run_endings import end_run
from ringi.gate.runs.record import run_key
from ringi.wire.calls import CallStatus, CallView
from ringi_cli.local.model import call
from ringi_cli.views.runs import call_line
from tests.reading.shop import paying

LARGE = 5000


def running(shop, look):
    shop.before_running("pay", lambda run_id: look({"id": run_id}))
    shop.decide(shop.ask(paying(yen=LARGE)))


def being_undone(shop, look):
    run = shop.now(shop.decide(shop.ask(paying(yen=LARGE))))
    shop.before_running("recall", lambda _: look(run))
    shop.undo(run["calls"][0]["key"])


def undone(shop):
    run = shop.now(shop.decide(shop.ask(paying(yen=LARGE))))
    shop.undo(run["calls"][0]["key"])
    return run


def held(shop):
    run = shop.ask(paying(yen=LARGE))
    shop.ask(paying("down"))
    return shop.decide(run)


def expired(shop):
    run = shop.ask(paying(yen=LARGE))
    shop.lab.advance(2 * 86_400)
    return run


def not_run(shop):
    run = shop.ask(paying(yen=LARGE))
    end_run(shop.lab.deployment, run_key("tenant-a", run["id"]), "failed", "execution_lost")
    return run


def after_paying(shop, yen):
    shop.ask(paying())
    return shop.ask(paying(yen=yen))


def one_of_two(shop, decision, **fields):
    return shop.decide(shop.ask(paying("A", LARGE), paying("B", LARGE)), decision, **fields)


def decided(shop, proposed, decision="approve", **fields):
    return shop.decide(shop.ask(proposed), decision, **fields)


# For each status: how a run's first call gets there, the CLI's words, and the console's badges.
STATUSES = {
    "running": (running, "running", "Running", "実行中"),
    "waiting": (
        lambda s: s.ask(paying(yen=LARGE)),
        "waits for approval",
        "Awaiting approval",
        "承認待ち",
    ),
    "approved_waiting": (
        lambda s: one_of_two(s, "approve"),
        "approved, and waits for another call",
        "Approved, awaiting another call",
        "承認済み・他の処理待ち",
    ),
    "queued": (
        lambda s: s.ask(paying("A"), paying("B", LARGE)),
        "waits for another call",
        "Awaiting another call",
        "他の処理待ち",
    ),
    "held": (
        held,
        "approved, and waits for its service to recover",
        "Approved, awaiting its service",
        "承認済み・復旧待ち",
    ),
    "halted": (
        lambda s: decided(s, call("settle", invoice="slow")),
        "waits for a step's outcome",
        "Waiting for a step&#39;s outcome",
        "ステップの結果待ち",
    ),
    "ok": (lambda s: s.ask(call("look_up", invoice="A")), "ok", "OK", "成功"),
    "created": (lambda s: decided(s, paying(yen=LARGE)), "created", "Done", "実行済み"),
    "replayed": (lambda s: after_paying(s, 500), "replayed", "Already done", "以前に実行済み"),
    "being_undone": (being_undone, "being_undone", "Being undone", "取り消し中"),
    "undone": (undone, "undone", "Undone", "取り消し済み"),
    "accepted": (
        lambda s: decided(s, paying("slow", LARGE)),
        "accepted",
        "Under way",
        "受付済み・処理中",
    ),
    "in_doubt": (
        lambda s: decided(s, paying("lost", LARGE)),
        "in_doubt (outcome_unknown)",
        "Outcome unknown",
        "結果不明",
    ),
    "uncertain": (
        lambda s: s.ask(call("tidy", invoice="A")),
        "error (tool_failed) (may have taken effect)",
        "May have happened",
        "実行された可能性あり",
    ),
    "conflict": (lambda s: after_paying(s, 600), "conflict", "Conflict", "競合"),
    "denied": (lambda s: s.ask(paying(yen=10**6)), "denied (denied_by_rule)", "Denied", "拒否"),
    "rejected": (lambda s: one_of_two(s, "reject"), "rejected", "Rejected", "却下"),
    "sent_back": (
        lambda s: one_of_two(s, "send_back", comment="Less."),
        "sent_back",
        "Sent back",
        "差し戻し",
    ),
    "expired": (expired, "expired (approval_expired)", "Expired", "期限切れ"),
    "cancelled": (
        lambda s: s.cancel(s.ask(paying(yen=LARGE))),
        "cancelled",
        "Cancelled",
        "取り消し",
    ),
    "not_run": (not_run, "not_run", "Not run", "未実行"),
    "partly_done": (
        lambda s: decided(s, call("settle", invoice="closed")),
        "partly_done",
        "Partly done",
        "一部のみ実行済み",
    ),
    "error": (lambda s: decided(s, paying("closed", LARGE)), "error (closed)", "Error", "エラー"),
}
# These last only for a moment inside a run, so their stories say when to look.
PASSING = ("running", "being_undone")


def test_every_status_has_a_story():
    assert set(STATUSES) == set(get_args(CallStatus))


def badge_of(page, call_id):
    return re.search(rf'id="s-{call_id}".*?class="badge [^>]*>([^<]*)', page, re.DOTALL)[1]


@pytest.mark.parametrize("status", STATUSES)
def test_every_screen_shows_a_calls_status(shop, status):
    story, in_the_cli, english, japanese = STATUSES[status]
    seen = []

    def look(run):
        run = shop.now(run)
        first = run["calls"][0]
        chat = shop.console.page(f"/chat/clerk/{run['session_id']}", "en", "customer-1")
        page = shop.console.page(f"/runs/{run['id']}", "ja", "operator-1")
        approval = shop.approver.get(f"/v1/approvals/{first['id']}")
        # A chat app may say "Not done" only of a call that certainly left nothing behind.
        is_not_done = notes.outcome("en", CallView(**first)).startswith("**Not done")
        assert is_not_done == (status in ("conflict", "denied", "cancelled", "not_run", "error"))
        seen.append(
            (
                first["status"],
                approval.json()["call_status"] if approval.is_success else status,
                re.split(" (?:→|->) ", call_line(first).plain)[1],
                badge_of(chat, first["id"]),
                badge_of(page, first["id"]),
            )
        )

    story(shop, look) if status in PASSING else look(story(shop))
    assert seen == [(status, status, in_the_cli, english, japanese)]


def test_an_approval_says_that_its_call_waits_for_another_and_then_that_it_ran(shop):
    run = one_of_two(shop, "approve")
    path = f"/approvals/{run['approvals'][0]}"
    assert "It is approved, and waits for another call" in shop.console.text(path, "en")
    assert shop.now(run)["calls"][0]["approval_id"] == run["approvals"][0]
    shop.decide(run, index=1)
    assert "It was done." in shop.console.text(path, "en")


def test_a_waiting_call_shows_the_arguments_that_an_approver_edited(shop):
    edit = {"invoice": "INV-1", "yen": 20_000}
    run = shop.now(decided(shop, paying(yen=30_000), "edit", arguments=edit))
    [waiting] = run["calls"]
    assert (waiting["status"], waiting["arguments"], waiting["edited"]) == ("waiting", edit, True)
    chat = shop.console.text(f"/chat/clerk/{run['session_id']}", "en", "customer-1")
    assert "20000" in chat and "30000" not in chat


def test_a_delegation_waits_with_its_child_and_is_cancelled_with_it(shop):
    task = shop.lab.scripted(paying(yen=LARGE), "Paid.")
    run = shop.ask(call("ask_clerk", task=task), agent="chief")

    def badges():
        page = shop.console.page(f"/runs/{run['id']}", "en", "customer-1")
        return [badge_of(page, each) for each in (run["calls"][0]["id"], *run["approvals"])]

    assert badges() == ["Awaiting approval"] * 2
    shop.cancel(run)
    assert badges() == ["Cancelled"] * 2


def test_a_procedures_steps_follow_the_ledger(shop):
    run = decided(shop, call("settle", invoice="lost"))

    def steps():
        [now] = shop.now(run)["calls"]
        return now["status"], [step["outcome"] for step in now["steps"]]

    assert steps() == ("halted", ["created", "in_doubt"])
    [key] = shop.now(run)["in_doubt"]
    assert shop.now(run)["waits_for"] == "step"
    shop.settle(key)
    assert steps() == ("created", ["created", "created"])
    shop.undo(key)
    assert steps() == ("created", ["created", "undone"])
    assert "pay lost Undone" in shop.console.text(f"/runs/{run['id']}", "en", "customer-1")


def test_following_a_waiting_run_reads_no_approval(shop, monkeypatch):
    """The AgentCore front follows runs with this code, and its role may not read approvals."""
    run, store, tables = one_of_two(shop, "approve"), shop.lab.deployment.store, set()
    read = store.read

    def noting(keys):
        keys = list(keys)
        tables.update(key.table for key in keys)
        return read(keys)

    monkeypatch.setattr(store, "read", noting)
    assert shop.customer.read(f"/v1/runs/{run['id']}/events", wait=0)["items"]
    assert Table.CALLS in tables and Table.APPROVALS not in tables
