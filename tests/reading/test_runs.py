"""Finding a run, and what its page says of its cost, its failure and its cancellation."""

import re
from datetime import UTC, datetime
from urllib.parse import urlencode

import pytest

from ringi import Toolbox
from ringi.gate.ledger.keys import EffectKey
from ringi.loop.agent_run import agent_run_key
from ringi.loop.model.usage import Spend
from ringi.operations.reconciler import reconcile
from ringi_cli.local.model import attempts, call, fail
from ringi_cli.views.runs import print_run, state
from ringi_examples.support.orders import get_order_status
from tests.harness.in_process import in_process
from tests.reading.shop import paying


def found(user, **filters):
    return [run["id"] for run in user.read("/v1/runs", **filters)["items"]]


def test_a_run_in_doubt_is_marked_and_found_until_it_is_settled(shop):
    shop.ask(paying("fine"))
    task = shop.lab.scripted(paying("lost"), "Unknown.")
    run = shop.ask(call("ask_clerk", task=task), agent="chief")
    [key] = run["in_doubt"]
    listed = shop.operator.read("/v1/runs")["items"]
    assert [each["in_doubt"] for each in listed] == [[key], []]
    assert state(listed[0]).plain == "succeeded, in doubt"
    for user in (shop.operator, shop.customer):
        assert found(user, problem="in_doubt") == [run["id"]]
    assert not found(shop.lab.user("customer-2"), problem="in_doubt")
    assert not found(shop.operator, problem="in_doubt", agent="clerk")
    assert not found(shop.operator, problem="in_doubt", until=listed[1]["created_at"])
    for path in ("/runs?problem=in_doubt", f"/runs/{run['id']}"):
        link = f"/operations/effects/{EffectKey.parse(key).id}"
        page = shop.console.page(path, "en", "operator-1")
        assert link in page and "badge is-succeeded" not in page
        assert link not in shop.console.page(path, "en", "customer-1")
    shop.settle(key)
    assert not found(shop.operator, problem="in_doubt")
    assert "badge is-in_doubt" not in shop.console.page("/runs", "en", "operator-1")


def test_an_accepted_effect_that_falls_into_doubt_marks_its_ended_run(shop):
    run = shop.ask(paying("slow"))
    assert not found(shop.operator, problem="in_doubt")
    shop.lab.advance(2 * 3600)
    reconcile(shop.lab.deployment, shop.lab.engine.now() + 60)
    assert found(shop.operator, problem="in_doubt") == [run["id"]]


def test_a_crashed_tool_marks_its_run_and_a_refusal_does_not(shop):
    crash = call("look_up", invoice="crash")
    shop.ask(call("look_up", invoice="missing"))
    own = shop.ask(crash)
    below = shop.ask(call("ask_reader", task=shop.lab.scripted(crash, "No.")), agent="chief")
    failed = shop.customer.ask(shop.lab.scripted(crash, fail("AccessDeniedException")), "clerk")
    assert own["failed_tools"] == below["failed_tools"] == ["look_up"]
    for user in (shop.operator, shop.customer):
        assert found(user, problem="failed_tool") == [failed["id"], below["id"], own["id"]]
        assert found(user, problem="failed_tool", status="failed") == [failed["id"]]
    assert shop.console.page("/runs", "en", "operator-1").count("badge is-failed_tool") == 3
    assert "A tool failed: look_up." in shop.console.text(f"/runs/{own['id']}", "en", "operator-1")


def test_a_row_says_what_was_asked_until_it_is_erased(shop):
    run = shop.customer.ask(f"Where is\n\n<b>my order</b> {'x' * 200}")
    [listed] = shop.operator.read("/v1/runs")["items"]
    assert listed["title"] == run["title"] == f"Where is <b>my order</b> {'x' * 54}…"
    assert "Where is &lt;b&gt;my order" in shop.console.page("/runs", "en", "operator-1")
    shop.customer.delete(f"/v1/sessions/{run['session_id']}")
    assert "my order" not in shop.console.page("/runs", "en", "operator-1")


def test_from_and_until_in_one_minute_find_that_minutes_runs(shop):
    run = shop.customer.ask("Hello there")
    shop.lab.advance(60)
    later = shop.customer.ask("Hello again")
    at = datetime.fromisoformat(run["created_at"]).astimezone(UTC).timestamp()
    offset = shop.lab.deployment.options.utc_offset_hours * 3600
    minute = f"{datetime.fromtimestamp(at + offset, UTC):%Y-%m-%dT%H:%M}"
    path = f"/runs?{urlencode({'since': minute, 'until': minute})}"
    page = shop.console.page(path, "en", "operator-1")
    assert run["id"] in page and later["id"] not in page
    assert run["id"] in shop.console.page("/runs?until=9999-12-31T23:59", "en", "operator-1")


def test_reported_use_and_what_is_held_against_caps_are_named_apart(shop, capsys):
    run = shop.customer.ask(shop.lab.scripted(fail("InternalServerException")))
    usage = run["usage"]
    assert (usage["total_tokens"], usage["cost_usd"]) == (0, 0)
    assert usage["charged_tokens"] > 0 and usage["charged_usd"] > 0
    text = shop.console.text(f"/runs/{run['id']}", "en", "operator-1")
    assert "Tokens 0 Model cost $0.0000" in text
    assert f"caps: {usage['charged_tokens']:,} tokens · ${usage['charged_usd']:.4f}" in text
    print_run(run)
    assert re.search(r"Usage +0 tokens, \$0.000000\s+Against caps", capsys.readouterr().out)


def test_the_cost_leaves_out_a_failed_attempt_and_is_never_guessed_for_an_older_run(shop):
    clean = shop.customer.ask(shop.lab.scripted("Hello."))
    retried = shop.customer.ask(
        shop.lab.scripted(attempts(fail("InternalServerException"), "Hello."))
    )
    assert clean["usage"]["cost_usd"] == retried["usage"]["cost_usd"] > 0
    assert retried["usage"]["charged_usd"] > clean["usage"]["charged_usd"]
    store = shop.lab.deployment.store
    for run in (clean, retried):
        store.commit([store.get(agent_run_key("tenant-a", run["id"])).but(reported=Spend())])
    costs = [shop.now(run)["usage"]["cost_usd"] for run in (clean, retried)]
    assert costs == [clean["usage"]["cost_usd"], None]


@pytest.mark.parametrize("slow", ["model", "tool"])
def test_a_run_that_times_out_blames_what_took_the_time(shop, monkeypatch, slow):
    engine, bedrock = shop.lab.engine, shop.lab.deployment.bedrock
    converse, tool = bedrock.converse, shop.lab.deployment.catalog.tool("look_up")
    if slow == "model":
        monkeypatch.setattr(bedrock, "converse", lambda *a: (engine.skip(20), converse(*a))[1])
    else:
        monkeypatch.setattr("tests.reading.shop.while_looking_up", lambda: engine.skip(20))
    run = shop.ask(call(tool.name, invoice="A"), agent="hasty")
    assert (run["status"], run["reason"]) == ("stopped", "timeout")
    verdict = shop.customer.read(f"/v1/runs/{run['id']}/trace")["verdict"]
    assert (verdict["type"], verdict["status"]) == (slow, "timeout")
    assert verdict["latency_ms"] >= 20_000


@pytest.mark.parametrize("language", ["en", "ja"])
def test_only_an_operator_sees_a_failures_detail_and_the_link_to_aws(shop, language):
    run = shop.customer.ask(shop.lab.scripted(fail("ValidationException", "Raw words")))
    for path in (f"/runs/{run['id']}", f"/runs/{run['id']}/live"):
        customers = shop.console.page(path, language, "customer-1")
        assert 'id="failure"' in customers
        assert "Raw words" not in customers and "aws.amazon.com" not in customers
    operators = shop.console.page(f"/runs/{run['id']}", language, "operator-1")
    assert "Raw words" in operators and "aws.amazon.com" in operators


def test_the_api_gives_bedrocks_words_only_to_an_operator(shop):
    said = "User: arn:aws:sts::111122223333:assumed-role/model-step is not authorized"
    run = shop.customer.ask(shop.lab.scripted(fail("AccessDeniedException", said)))
    assert "Enable access" in run["detail"] and said not in run["detail"]
    own = f"/v1/runs/{run['id']}"
    for path in ("/v1/runs", own):
        assert said in str(shop.operator.read(path))
    for path in ("/v1/runs", own, f"{own}/events", f"/v1/sessions/{run['session_id']}"):
        assert "assumed-role" not in str(shop.customer.read(path))


def test_the_api_names_the_aws_account_only_to_an_operator(lab, refund):
    customer, operator = lab.user("customer-1"), lab.user("operator-1")
    run, _ = refund()
    own = f"/v1/runs/{run['id']}"
    arn = lab.deployment.wiring.execution_arn("support", run["id"])
    assert operator.read(own)["execution_arn"] == arn
    assert [each["execution_arn"] for each in operator.read("/v1/runs")["items"]] == [arn]
    # Empty and not absent, since the client of 0.1.0 needs a text there.
    assert run["execution_arn"] == customer.post(f"{own}/cancel").json()["execution_arn"] == ""
    session = f"/v1/sessions/{run['session_id']}"
    for path in ("/v1/runs", own, f"{own}/events", f"{own}/trace", session):
        assert "arn:aws" not in str(customer.read(path))


def test_a_call_to_a_toolbox_names_it_only_to_an_operator_too():
    request = {"toolbox": "desk", "tool": "get_order_status", "arguments": {"order_id": "ORD-100"}}
    with in_process([Toolbox(name="desk", tools=[get_order_status])]) as lab:
        customers, operators = (
            lab.user(name).post("/v1/calls", json=request).json()["execution_arn"]
            for name in ("customer-1", "operator-1")
        )
    assert customers == "" and ":execution:" in operators


def test_an_operator_confirms_a_cancellation_and_the_customer_is_told_who(shop):
    run = shop.ask(paying(yen=5000))
    path = f"/runs/{run['id']}/cancel"
    assert shop.console.location(path, "en", "operator-1", csrf="x") == path
    assert shop.now(run)["status"] == "waiting"
    assert "Pay 5,000 yen on INV-1" in shop.console.text(path, "en", "operator-1")
    assert shop.console.answer(path, "en", "customer-2", confirmed="yes")["statusCode"] == 404
    shop.console.page(path, "en", "operator-1", confirmed="yes")
    run = shop.now(run)
    assert run["cancelled_by"] == "operator-1"
    assert run["answer"].startswith("The request was cancelled by an operator, operator-1.")
    assert shop.now(shop.cancel(shop.ask(paying(yen=5000))))["cancelled_by"] is None


@pytest.mark.parametrize(
    ("invoice", "told"),
    [
        ("INV-1", "“Pay 500 yen on INV-1”"),
        ("[a](http://b.invalid)", '`"Pay 500 yen on [a](http://b.invalid)"`'),
    ],
)
def test_cancelling_during_a_payment_says_plainly_that_it_was_paid(
    shop, monkeypatch, invoice, told
):
    def cancel():
        shop.cancel(shop.customer.read("/v1/runs")["items"][0])

    monkeypatch.setattr("tests.reading.shop.while_paying", cancel)
    run = shop.ask(paying(invoice))
    assert (run["status"], run["calls"][0]["status"]) == ("cancelled", "created")
    assert run["answer"].endswith(f"This went through, and cancelling did not undo it: {told}.")
    assert "tenant-a" not in run["answer"]


def test_a_runs_page_asks_for_news_until_its_effect_is_settled(shop):
    run = shop.ask(paying("lost"))
    path = f"/runs/{run['id']}/live"
    assert f'data-live="/console{path}"' in shop.console.page(path, "en", "operator-1")
    shop.settle(run["in_doubt"][0])
    page = shop.console.page(path, "en", "operator-1")
    assert "data-live" not in page and "Action done" in page and "badge is-succeeded" in page
