"""The totals are exact, however often and in whatever order the stream tells of a run."""

import json
import random
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import boto3
import pytest

from ringi import Agent, Caller
from ringi.core.aws import client
from ringi.core.settings import Address
from ringi.core.storage.records import Table
from ringi.loop.agent_run import agent_run_key
from ringi.loop.model.usage import Spend, Usage
from ringi.operations import corrections, effects
from ringi.operations.erasure.users import erase_user
from ringi.operations.periods import period_of
from ringi.operations.usage import counting, lines, stream
from ringi.operations.usage.backfill import begin_backfills
from ringi.operations.usage.records import Backfill
from ringi.operations.usage.recounts import catch_up
from ringi.operations.usage.stream import count_stream
from ringi.operations.usage.totals import Totals
from ringi.testing import call
from ringi.testing.account import WIRING
from ringi.wire.runs import UsageView
from ringi_cli.tenants_usage import every_tenants_usage
from tests.later.vendor import Vendor, pay, receipt
from tests.procedures.company import Company, onboard, refuse
from tests.release.stored import shop
from tests.undo.office import ALICE, BOB, Office, refund
from tests.usage.books import OPERATOR, SECOND_OPERATOR

GATED = {"approval_required": ["refund"], "unattended": ["charge_back"]}
OUTSIDER = Caller(tenant="tenant-b", user="customer-1")
PRICES = {"jp.amazon.nova-2-lite-v1:0": {"input": 1, "output": 4}}


@pytest.fixture
def books(sandbox, books_of):
    books = books_of(sandbox(Office(policy=GATED).agent, prices=PRICES))
    books.month = books.go_to(hour=10)
    spend_tokens(books.desk)
    return books


def spend_tokens(desk):
    """The scripted model reports no tokens by itself."""
    model, used = desk._engine.model, Usage(input_tokens=100, output_tokens=10)
    model.converse = lambda *given, usual=model.converse: replace(usual(*given), usage=used)


def busy_day(books):
    desk = books.desk
    runs = [refund(desk, order=f"ORD-{n}", caller=BOB if n % 2 else ALICE) for n in range(5)]
    desk.advance(timedelta(minutes=5))
    desk.approve(runs[0])
    desk.reject(runs[1])
    desk.advance(timedelta(minutes=25))
    desk.approve(runs[2])
    desk.cancel(runs[3])
    runs.append(desk.approve(refund(desk, order="ORD-9", note="refuse")))
    runs.append(desk.ask("Hello.", [call("drop_tables_of_hanako"), "Sorry."]))
    return [desk.refresh(run) for run in runs]


def test_totals_are_the_sums_of_the_runs(books):
    runs = busy_day(books)
    total = books.usage().total
    assert total.total_tokens > 0 and total.cost_usd > 0
    for name in UsageView.model_fields:
        assert getattr(total, name) == pytest.approx(sum(getattr(r.usage, name) for r in runs))
    assert (total.runs, total.calls, total.denied_calls) == (7, 7, 1)
    assert (total.effects, total.effects_done, total.effects_failed) == (3, 2, 1)
    assert (total.approvals, total.approved, total.rejected, total.withdrawn) == (6, 3, 1, 1)
    assert total.rejection_rate == 0.25
    assert total.mean_approval_seconds == pytest.approx((300 + 300 + 1800 + 0) / 4, abs=20)
    assert list(dict(total.approval_times).values()) == [1, 2, 1, 0, 0, 0]
    assert books.by("user", "runs") == {"customer-1": 5, "customer-2": 2}
    assert books.by("agent", "total_tokens") == {"desk": total.total_tokens}
    assert books.by("tool", "calls") == books.by("tool", "runs") == {"refund": 6, None: 1}
    assert "hanako" not in str([v for k, v in books.rows(Table.RUNS).items() if "#usage#" in k[0]])


@pytest.mark.parametrize("seed", range(3))
def test_repeated_and_shuffled_deliveries_change_nothing(books, seed):
    busy_day(books)
    chance, records = random.Random(seed), books.records() * 2
    chance.shuffle(records)
    while records:
        books.count([records.pop() for _ in records[: chance.randint(1, 9)]])
    streamed = books.client.usage("user")
    assert (streamed.total.runs, streamed.total.effects_done) == (7, 2)
    assert streamed == books.desk.usage("user")


def interrupted_by(books, monkeypatch, rival):
    """The next commit comes after whatever `rival` does."""
    store = books.deployment.store

    def commit(changes, usual=store.commit):
        monkeypatch.setattr(store, "commit", usual)
        rival()
        usual(changes)

    monkeypatch.setattr(store, "commit", commit)


def test_two_writers_count_one_run_once(books, monkeypatch):
    books.desk.ask("Hello.", "Hello.")
    interrupted_by(books, monkeypatch, lambda: count_stream(books.deployment, books.records()))
    assert books.usage().total.runs == 1


def test_writers_who_collide_move_to_other_items(books, monkeypatch):
    first, second = (books.desk.ask("Hello.", "Hello.").id for _ in range(2))
    monkeypatch.setattr(counting.random, "randrange", lambda lanes: 5)
    deployment = books.deployment
    interrupted_by(books, monkeypatch, lambda: counting.count_runs(deployment, "tenant-a", [first]))
    counting.count_runs(deployment, "tenant-a", [second])
    lanes = {pk for pk, _ in books.rows(Table.RUNS) if "#usage#agent#" in pk}
    assert lanes == {"tenant-a#usage#agent#0", "tenant-a#usage#agent#5"}
    assert books.usage().total.runs == 2


def test_a_run_itself_stores_nothing_for_usage_and_a_batch_is_two_writes(books, monkeypatch):
    busy_day(books)
    assert not [pk for pk, _ in books.rows(Table.RUNS) if "#usage#" in pk]
    store, commits = books.deployment.store, []
    monkeypatch.setattr(store, "commit", lambda c, to=store.commit: (commits.append(c), to(c)))
    books.count()
    # One for the runs that only read, and one for the rest.
    assert len(commits) == 2


def test_a_question_is_counted_with_one_read_and_never_under_an_erased_name(books, monkeypatch):
    books.desk.ask("Hello.", "Hello.", caller=BOB)
    counting.note_erasure(books.deployment, "tenant-a", BOB.user)
    assert books.by("user", "runs") == {None: 1}
    run, store, reads = books.desk.ask("Hello.", "Hello."), books.deployment.store, []
    stored = store.get(agent_run_key("tenant-a", run.id))
    monkeypatch.setattr(store, "read", lambda k, usual=store.read: reads.append(k) or usual(k))
    counted = [counting.count_new_runs(books.deployment, "tenant-a", [stored]) for _ in range(2)]
    assert (counted, sum(map(bool, map(list, reads)))) == ([{run.id}, set()], 2)
    assert books.by("user", "runs") == {None: 1, "customer-1": 1}


def test_days_are_the_deployments_and_an_approval_stays_on_its_day(books):
    books.go_to(hour=23.9)
    run = refund(books.desk)
    books.count()
    books.go_to(hour=0.1, day=2)
    books.desk.approve(run)
    first, second = f"{books.month}-01", f"{books.month}-02"
    assert books.by("day", "runs") == books.by("day", "approved") == {first: 1}
    assert books.by("day", "effects_done") == {second: 1}
    assert books.by("user", "effects_done", until=first) == {}
    assert books.by("user", "effects_done", since=second) == {"customer-1": 1}
    # After a change of zone, counting again moves what was counted.
    in_london = books.deployment.options.but(utc_offset_hours=0)
    counting.count_runs(replace(books.deployment, options=in_london), "tenant-a", [run.id])
    assert books.by("day", "effects_done") == {first: 1}


def test_users_add_up_over_whole_months_and_odd_days(books):
    for day in (29, 30, 31, 45, 62, 63):
        books.go_to(hour=12, day=day)
        books.desk.ask("Hello.", "Hello.")
    year = books.month[:4]
    for since, until, runs in [("04-30", "06-01", 4), ("05", "05", 2), ("04", "06", 6)]:
        period = {"since": f"{year}-{since}", "until": f"{year}-{until}"}
        assert books.by("user", "runs", **period) == {"customer-1": runs}
        assert books.usage(**period).total.runs == runs


def test_a_delegated_runs_tokens_count_once(sandbox, books_of):
    clerk = replace(Office().agent, name="clerk", description="Refunds orders.")
    books = books_of(sandbox(Agent(name="chief", instructions="Lead.", delegates=[clerk])))
    spend_tokens(books.desk)
    run = books.desk.ask(
        "Find it.", {"chief": [call("ask_clerk", task="Look."), "Found."], "clerk": ["Here."]}
    )
    total = books.usage().total
    assert (total.runs, total.delegated_runs) == (1, 1)
    assert total.total_tokens == run.usage.total_tokens == 330
    assert books.by("agent", "total_tokens") == {"chief": 220, "clerk": 110}


def test_an_effect_moves_as_it_is_settled_and_corrected(sandbox, books_of):
    books = books_of(sandbox(Vendor().agent))
    books.go_to(hour=1)
    key, deployment = pay(books.desk).calls[0].key, books.deployment

    def states():
        total = books.usage().total
        return total.effects, total.effects_unsettled, total.effects_done, total.effects_failed

    assert states() == (1, 1, 0, 0)
    said = {"reason": "The bank says so.", "fence": None}
    effects.resolve(deployment, OPERATOR, key, happened=True, result=receipt(), **said)
    assert states() == (1, 0, 1, 0)
    books.desk.advance(timedelta(hours=2))
    for happened, expected in ((False, (1, 0, 0, 1)), (True, (1, 0, 1, 0))):
        for operator in (OPERATOR, SECOND_OPERATOR):
            result = receipt() if happened else None
            corrections.correct(deployment, operator, key, happened=happened, result=result, **said)
        assert states() == expected


def test_an_effect_that_is_settled_a_year_later_moves_too(sandbox, books_of):
    books = books_of(sandbox(Vendor().agent, audit_days=1000))
    month = books.go_to(hour=1)
    key = pay(books.desk).calls[0].key
    books.desk._engine.skip(timedelta(days=365).total_seconds())
    said = {"happened": True, "result": receipt(), "reason": "The bank says so.", "fence": None}
    effects.resolve(books.deployment, OPERATOR, key, **said)
    total = books.usage(month=month).total
    assert (total.effects_unsettled, total.effects_done) == (0, 1)


def test_an_undo_is_an_effect_of_its_own_and_a_replay_is_none(books):
    key = books.desk.approve(refund(books.desk)).calls[0].key
    assert refund(books.desk).calls[0].outcome == "replayed"
    assert books.by("tool", "effects") == {"refund": 1}
    undo = books.desk.undo(key, by=OPERATOR)
    if undo.status == "waiting":
        books.desk.approve(undo)
    assert books.by("tool", "effects_done") == {"refund": 1, "charge_back": 1}
    assert books.by("tool", "effects_undone") == {"refund": 1}


@pytest.mark.parametrize("limits", [{}, {"LINES_AT_A_TIME": 2, "MAX_ITEMS": 9}])
def test_a_procedure_counts_each_step_and_one_approval(sandbox, books_of, monkeypatch, limits):
    for name, value in limits.items():
        monkeypatch.setattr(counting, name, value)
    company = Company()
    company.faults["order_laptop"] = refuse
    books = books_of(sandbox(company.agent()))
    for employee in ("E-1", "E-2"):
        books.desk.approve(onboard(books.desk, employee))
    total = books.usage().total
    assert (total.effects_done, total.effects_failed, total.effects_undone) == (8, 2, 4)
    assert books.by("tool", "approved") == {"onboard": 2}


def test_tools_past_the_limit_of_lines_still_count(sandbox, books_of, monkeypatch):
    monkeypatch.setattr(lines, "MAX_TOOL_LINES", 2)
    books = books_of(sandbox(Company().agent()))
    books.desk.approve(onboard(books.desk))
    assert books.by("tool", "effects_done") == {"create_account": 1, None: 2}


def test_erasing_a_user_keeps_the_totals_and_drops_the_name(books):
    busy_day(books)
    before = books.usage().total
    erase_user(books.deployment, OPERATOR, "customer-1", "They asked.", None)
    assert {row.key: row.runs for row in books.client.usage("user").items} == {
        None: 5,
        "customer-2": 2,
    }
    count_stream(books.deployment, books.records())
    after = books.usage().total
    assert (after.runs, after.total_tokens) == (before.runs, before.total_tokens)
    kept = [item for (pk, _), item in books.rows(Table.RUNS).items() if "#usage#" in pk]
    assert "customer-2" in str(kept) and "customer-1" not in str(kept)
    books.desk.ask("I am back.", "Hello.")
    assert books.by("user", "runs") == {None: 5, "customer-1": 1, "customer-2": 2}


def test_what_the_stream_could_not_count_is_left_to_the_reconciler(books, monkeypatch):
    broken, _ = (refund(books.desk, order=order).id for order in ("ORD-1", "ORD-2"))

    def read_trail(store, tenant, trail):
        if trail == broken:
            raise ConnectionError
        return []

    with monkeypatch.context() as patch:
        patch.setattr(counting, "read_trail", read_trail)
        assert books.usage().total.runs == 0
        for _ in range(2):
            books.desk._engine.skip(60)
            assert catch_up(books.deployment, books.deployment.now() + 60) == 1
        assert books.usage().total.runs == 1
    assert catch_up(books.deployment, books.deployment.now() + 60) == 0
    assert books.usage().total.runs == 2
    assert not [pk for pk, _ in books.rows(Table.RUNS) if "recounts" in pk]


def test_counting_holds_up_notifications_only_so_long(books, monkeypatch):
    monkeypatch.setattr(stream, "WORKING_SECONDS", 0)
    books.desk.ask("Hello.", "Hello.")
    assert books.usage().total.runs == 0
    catch_up(books.deployment, books.deployment.now() + 60)
    assert books.usage().total.runs == 1


def test_tokens_that_arrive_after_a_run_has_ended_are_counted(books):
    store, key = books.deployment.store, agent_run_key("tenant-a", books.desk.ask("Hi.", "Hi.").id)
    store.commit([store.get(key).but(usage=Usage(), charged=Spend(tokens=5000))])
    assert books.usage().total.charged_tokens == 5000
    store.commit([store.get(key).but(usage=Usage(input_tokens=7), charged=Spend(tokens=7))])
    books.desk._engine.skip(3600)
    catch_up(books.deployment, books.deployment.now() + 60)
    total = books.usage().total
    assert (total.total_tokens, total.charged_tokens) == (7, 7)


def test_a_failed_attempt_is_charged_and_costs_nothing(books):
    run = books.desk.ask("Hi.", "Hi.")
    stored = books.deployment.store.get(agent_run_key("tenant-a", run.id))
    worst = Spend(tokens=5000, nanodollars=10**9)
    books.deployment.store.commit([stored.but(charged=stored.charged + worst)])
    total = books.usage().total
    assert (total.total_tokens, total.cost_usd) == (110, run.usage.cost_usd)
    assert (total.charged_tokens, total.charged_usd) == (5110, pytest.approx(1 + total.cost_usd))


def test_a_deployments_tenants_are_listed_with_its_accounts_credentials(sandbox, on_dynamodb):
    desk = sandbox(Office().agent)
    for caller in (ALICE, BOB, OUTSIDER):
        desk.ask("Hello.", "Hello.", caller=caller)
    own = [desk.usage(tenant=tenant).total.runs for tenant in ("tenant-a", "tenant-b")]
    named = dict.fromkeys(("api_url", "pool_id", "client_id", "model_id"), "unused")
    address = Address(**named, state_machines={}, usage_table=WIRING.tables[Table.RUNS])
    ssm = boto3.client("ssm")
    ssm.put_parameter(Name="/ringi/shop-prod", Value=address.model_dump_json(), Type="String")
    listed = every_tenants_usage("shop-prod", None, {})
    assert [row["runs"] for row in listed["items"]] == own == [2, 1]
    assert (listed["total"]["runs"], listed["complete"]) == (3, True)


def test_rubbish_in_a_trail_stops_no_counting(books):
    run = books.desk.approve(refund(books.desk))
    books.count()
    books.alter(Table.AUDIT, "effect.done", lambda event: {"at": "noon"})
    count_stream(books.deployment, books.records())
    assert not [pk for pk, _ in books.rows(Table.RUNS) if "recounts" in pk]
    total = books.usage().total
    assert (total.effects_done, total.total_tokens) == (1, run.usage.total_tokens)


def test_a_model_with_no_price_costs_an_unknown_amount(sandbox, books_of):
    books = books_of(sandbox(Office().agent, model_id="example.unlisted-v1"))
    spend_tokens(books.desk)
    books.desk.ask("Hello.", "Hello.")
    total = books.usage().total
    assert (total.cost_usd, total.unpriced_runs, total.total_tokens) == (None, 1, 110)


def test_the_runs_of_0_1_0_are_counted_after_the_upgrade(sandbox, on_dynamodb):
    stored = json.loads((Path(__file__).parents[1] / "release/format1.json").read_bytes())
    desk = sandbox(shop)
    deployment = desk._deployment
    desk._engine.skip(stored["at"] - desk._engine.now() + 60)
    for table in (Table.RUNS, Table.AUDIT):
        for item in stored["tables"][table]:
            client("dynamodb").put_item(TableName=WIRING.tables[table], Item=item)

    def totals():
        period = period_of(deployment.options, deployment.now())
        return Totals(deployment, OPERATOR.but(tenant="acme"), period)

    begin_backfills(deployment.store, WIRING.tables[Table.RUNS], float("inf"))
    assert (totals().complete, totals().total.runs) == (False, 0)
    catch_up(deployment, deployment.now() + 60)
    assert (totals().complete, totals().total.runs) == (True, len(stored["runs"]))
    assert totals().total.effects == sum(
        item["sk"]["S"].endswith("effect.claimed") for item in stored["tables"]["audit"]
    )


def test_only_a_tenants_operator_reads_its_usage(books):
    books.desk.ask("Hello.", "Hello.", caller=OUTSIDER)
    assert books.usage().total.runs == 0
    theirs = books.get("/v1/usage", OPERATOR.but(tenant="tenant-b"), by="user").json()
    assert [(row["key"], row["runs"]) for row in theirs["items"]] == [("customer-1", 1)]
    for path in ("/v1/usage", "/v1/reports/effects", "/v1/reports/effects.csv"):
        assert books.get(path, ALICE).status_code == 403
    for path in ("/usage", "/usage/effects"):
        assert books.page(path, ALICE).status_code == 403


@pytest.mark.parametrize(
    "query", [{"by": "colour"}, {"since": "4/1/2026"}, {"cursor": "?"}, {"tenant": "tenant-b"}]
)
def test_a_bad_request_is_refused(books, query):
    assert books.get("/v1/usage", **query).status_code == 422


def test_rows_come_in_pages_and_too_many_are_refused(books, monkeypatch):
    for user in ("花子", "b", "a"):
        books.desk.ask("Hello.", "Hello.", caller=ALICE.but(user=user))
    books.count()
    rows = books.client._api.whole("/v1/usage", by="user", limit=1)["items"]
    assert [row["key"] for row in rows] == ["a", "b", "花子"]
    monkeypatch.setattr("ringi.operations.usage.totals.MAX_TOTALS", 2)
    assert "shorter period" in books.get("/v1/usage", by="user").json()["detail"]


def test_the_command_prints_a_table_and_says_what_is_missing(books):
    busy_day(books)
    books.count()
    books.deployment.commit([Backfill(tenant="tenant-a")])
    ran = books.ringi("usage", "--by", "tool")
    assert [line.split()[:4] for line in ran.out.splitlines()[:2]] == [
        ["Tool", "Runs", "Calls", "Denied"],
        ["refund", "6", "6", "0"],
    ]
    assert "1 (25%)" in ran.out and "(unknown tools)" in ran.out
    assert "UTC+09:00" in ran.err and "still being counted" in ran.err
    assert json.loads(books.ringi("usage", "--json").out)["total"]["runs"] == 7
    assert "Nothing has been counted" in books.ringi("usage", "--month", "先月").err
    assert "--stage" in books.ringi("usage", "--all-tenants").err


@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize("by", ["day", "agent", "tool", "user"])
def test_the_page_has_charts_and_keeps_names_as_text(books, by, language):
    assert "<rect" not in books.page("/usage", by=by, lang=language).text
    books.desk.reject(refund(books.desk, caller=ALICE.but(user="<b>x")))
    books.count()
    page = books.page("/usage", by=by, lang=language).text
    assert "<rect" in page and "100%</td>" in page and "<b>" not in page and "style=" not in page
    assert ("却下率" in page) == (language == "ja")


def test_the_page_explains_a_wrong_period(books):
    page = books.page("/usage", since="2020-01-01", lang="ja")
    assert page.status_code == 422 and "366 日以内" in page.text and "2020-01-01" in page.text
