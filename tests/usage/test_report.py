"""Each row of the report is borne out by the sealed trail, or says plainly that it is not."""

import html
import json
import re
from datetime import timedelta
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

from ringi.core.aws import client
from ringi.core.spreadsheets import MAX_CELL_CHARACTERS, number_cell, text_cell
from ringi.core.storage.records import Table
from ringi.operations import corrections, effects
from ringi.operations.effect_report import files, pages
from ringi.operations.erasure.users import erase_user
from ringi_cli.commands import effect_report
from tests.later.vendor import Vendor, pay, receipt
from tests.procedures.company import Company, onboard, refuse
from tests.release.stored import shop
from tests.routes import office as routes
from tests.undo.office import AGAIN, ALICE, Office, refund
from tests.usage.books import OPERATOR, SECOND_OPERATOR, sheet

GATED = {"approval_required": ["refund"], "unattended": ["charge_back"]}


@pytest.fixture
def books(sandbox, books_of):
    books = books_of(sandbox(Office(policy=GATED, again=AGAIN).agent))
    books.month = books.go_to(hour=10)
    return books


@pytest.fixture
def unattended(sandbox, books_of):
    books = books_of(sandbox(Office().agent))
    books.month = books.go_to(hour=10)
    return books


def cells(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_a_row_says_who_asked_who_allowed_and_what_ran(books):
    run = refund(books.desk, 1200, note="破損のため")
    books.desk.advance(timedelta(hours=1))
    books.desk.edit(run, {"yen": 900}, by=routes.APPROVER)
    books.desk.reject(refund(books.desk, order="ORD-2"))
    [row] = books.report()
    assert json.loads(row["arguments"]) == {"order": "ORD-1", "yen": 900, "note": "破損のため"}
    assert cells([row], "key", "check", "outcome", "arguments.yen", "requester", "approvers") == [
        ("tenant-a:ORD-1:refund-v1", "verified", "done", "900", "customer-1", "abe")
    ]
    assert (row["decision"], row["time_zone"]) == ("review", "UTC+09:00")
    assert "approval_required" in row["rule"] and row["policy"]
    assert row["requested_at"].startswith(f"{books.month}-01 10:00")
    for name in ("approved_at", "claimed_at", "settled_at"):
        assert row[name].startswith(f"{books.month}-01 11:00")


def test_a_route_names_its_stages_and_a_deputy(sandbox, books_of):
    office = routes.Office(sandbox)
    books, desk = books_of(office.box), office.box
    desk.name_deputy(routes.MORI, routes.KATO, period=routes.DAY)
    run = office.claim()
    office.decide(run, routes.KATO)
    office.edit(run, routes.FUJI, 70_000)
    office.decide(run, routes.KATO)
    if office.outcome(run) != "created":
        office.decide(run, routes.FUKU)
    [row] = books.report()
    assert (row["check"], row["arguments.yen"]) == ("verified", "70000")
    assert row["approvers"] == "kato for mori (manager); fuku (finance)"
    assert row["votes"].count("not counted") == 2 and "edit by fuji" in row["votes"]


def test_a_procedure_has_a_row_for_each_step_and_each_undo(sandbox, books_of):
    company = Company()
    company.faults["order_laptop"] = refuse
    books = books_of(sandbox(company.agent()))
    books.desk.approve(onboard(books.desk), by=routes.APPROVER)
    rows = books.report()
    assert set(cells(rows, "check", "procedure", "approvers")) == {("verified", "onboard", "abe")}
    assert cells(rows, "tool", "outcome", "error") == [
        ("create_account", "done", ""),
        ("grant_licence", "done", ""),
        ("order_laptop", "failed", "refused"),
        ("revoke_licence", "done", ""),
        ("close_account", "done", ""),
    ]
    assert (rows[0]["undo_key"], rows[4]["undoes"]) == (rows[4]["key"], rows[0]["key"])
    assert rows[0]["undone_at"] and not rows[2]["undone_at"]


def test_a_further_effect_and_an_operators_undo_verify(books):
    desk = books.desk
    first = desk.approve(refund(desk, 3000)).calls[0].key
    second = desk.approve(refund(desk, 3000, follows=first)).calls[0].key
    if (undo := desk.undo(second, by=OPERATOR)).status == "waiting":
        desk.approve(undo)
    assert cells(books.report(), "check", "tool", "requester") == [
        ("verified", "refund", "customer-1"),
        ("verified", "refund", "customer-1"),
        ("verified", "charge_back", "operator-1"),
    ]
    erase_user(books.deployment, OPERATOR, ALICE.user, "They asked.", None)
    rows = books.report()
    assert set(cells(rows, "check", "arguments")) == {("verified", "(erased)")}
    assert rows[0]["approvers"] and "3000" not in [cell for row in rows for cell in row.values()]


def test_an_accepted_effect_shows_how_it_was_settled_and_corrected(sandbox, books_of):
    books = books_of(sandbox(Vendor().agent))
    books.go_to(hour=1)
    key, said = pay(books.desk).calls[0].key, {"reason": "The bank says so.", "fence": None}
    shown = ("check", "outcome", "reference", "settled_by_user", "corrections", "decision")
    assert cells(books.report(), *shown) == [("verified", "accepted", "T-1", "", "0", "allow")]
    books.desk.advance(timedelta(days=3))
    assert cells(books.report(), "check", "outcome", "settled_at") == [("verified", "in_doubt", "")]
    effects.resolve(books.deployment, OPERATOR, key, happened=True, result=receipt(), **said)
    for operator, expected in [
        (OPERATOR, ("verified", "done", "T-1", "operator-1", "0", "allow")),
        (SECOND_OPERATOR, ("verified", "failed", "T-1", "operator-2", "1", "allow")),
    ]:
        corrections.correct(books.deployment, operator, key, happened=False, result=None, **said)
        assert cells(books.report(), *shown) == [expected]


def test_a_key_that_was_claimed_again_is_one_row(unattended):
    refund(unattended.desk, note="refuse")
    refund(unattended.desk)
    assert cells(unattended.report(), "check", "outcome", "attempt") == [("verified", "done", "2")]


def test_the_effects_of_0_1_0_verify(sandbox, books_of):
    stored = json.loads((Path(__file__).parents[1] / "release/format1.json").read_bytes())
    books = books_of(sandbox(shop))
    books.desk._engine.skip(stored["at"] - books.deployment.now() + 60)
    for table, items in stored["tables"].items():
        books.rows(table).update({(item["pk"]["S"], item["sk"]["S"]): item for item in items})
    books.seal()
    rows = sheet(books.get("/v1/reports/effects.csv", OPERATOR.but(tenant="acme")).text)
    assert set(cells(rows, "check", "problems")) == {("verified", "")}
    [paid] = [row for row in rows if row["key"] == "acme:paid:refund-v1"]
    assert (paid["arguments.yen"], paid["requester"]) == ("900", "花子")
    assert paid["approvers"] and paid["rule"]


def a_different_amount(record):
    [version] = record["versions"]
    return {"versions": [version | {"arguments": version["arguments"] | {"yen": 1}}]}


ENTRY = "ORD-1/v1"


@pytest.mark.parametrize(
    ("table", "item", "change", "says"),
    [
        (Table.LEDGER, ENTRY, lambda e: {"arguments": e["arguments"] | {"yen": 1}}, "arguments"),
        (Table.LEDGER, ENTRY, lambda e: {"state": "failed"}, "ledger says failed"),
        (Table.LEDGER, ENTRY, lambda e: {"caller": e["caller"] | {"user": "x"}}, "requester"),
        (Table.LEDGER, ENTRY, lambda e: {"approval_id": None}, "another approval"),
        (Table.LEDGER, ENTRY, lambda e: {"tool": "other"}, "another tool"),
        (Table.LEDGER, ENTRY, lambda e: {"agent": "other"}, "another agent"),
        (Table.LEDGER, ENTRY, lambda e: {"claimed_at": e["claimed_at"] - 4e6}, "another time"),
        (Table.LEDGER, ENTRY, lambda e: {"run_id": "0" * 32}, "No sealed event"),
        (Table.APPROVALS, "-1-0/-", a_different_amount, "not what was shown"),
        (Table.AUDIT, "approval.approved", lambda e: {"actor": None}, "was edited"),
    ],
)
def test_a_changed_record_fails_its_row(books, table, item, change, says):
    books.desk.approve(refund(books.desk))
    books.seal()
    books.alter(table, item, change)
    books.desk.approve(refund(books.desk, order="ORD-2"))
    changed, sound = books.report(code=1)
    assert (changed["check"], sound["check"]) == ("FAILED", "verified")
    assert says in changed["problems"]
    assert "1 FAILED the check, 1 verified" in books.ringi("effects", "report").err


def test_a_record_that_cannot_be_read_fails_only_its_row(books):
    for order in ("ORD-1", "ORD-2"):
        run = books.desk.approve(refund(books.desk, order=order))
    books.seal()
    books.alter(Table.APPROVALS, f"{run.id}-1-0/-", lambda record: {"votes": 3})
    assert cells(books.report(code=1), "check") == [("verified",), ("FAILED",)]


def test_a_forged_seal_fails_its_row(unattended):
    run = refund(unattended.desk)
    unattended.seal()
    place = {
        "Bucket": unattended.vault.wiring.bucket,
        "Key": f"tenant-a/trails/{run.id}/000002.json",
    }
    client("s3").put_object(**place, Body=json.dumps({"seal": {}, "signature": ""}))
    [row] = unattended.report(code=1)
    assert "forged" in row["problems"]


def test_a_row_is_not_verified_until_it_is_sealed(unattended, monkeypatch):
    assert unattended.vault
    refund(unattended.desk)
    assert [each.check for each in unattended.client.effect_report().items] == ["unsealed"]
    monkeypatch.setattr(effect_report.time, "sleep", lambda seconds: unattended.seal())
    assert cells(sheet(unattended.ringi("effects", "report").out), "check") == [("verified",)]
    refund(unattended.desk, order="ORD-2")
    unattended.desk._engine.skip(3600)
    assert [each.check for each in unattended.client.effect_report().items][1:] == ["failed"]


def test_an_expired_trail_is_no_failure(sandbox, books_of):
    books = books_of(sandbox(Office().agent, audit_days=100))
    month = books.go_to(hour=10)
    refund(books.desk)
    books.seal()
    books.desk._engine.skip(101 * 86_400)
    [row] = books.report("--month", month)
    assert cells([row], "check", "outcome", "arguments.yen") == [("trail expired", "done", "10000")]


def test_an_effect_that_is_settled_during_the_report_does_not_fail(sandbox, books_of, monkeypatch):
    books = books_of(sandbox(Vendor().agent))
    pay(books.desk)

    def read(exporter, *names, usual=pages.Exporter.read):
        monkeypatch.setattr(pages.Exporter, "read", usual)
        books.desk.settle("T-1", happened=True, result=receipt())
        books.seal()
        return usual(exporter, *names)

    monkeypatch.setattr(pages.Exporter, "read", read)
    assert cells(books.report(), "check", "outcome") == [("verified", "done")]


def test_the_period_is_this_month_in_the_deployments_zone(unattended):
    for order, day, hour in (("April", 30, 23.99), ("May", 31, 0.01)):
        unattended.go_to(hour, day)
        refund(unattended.desk, order=order)
    refund(unattended.desk, caller=ALICE.but(tenant="tenant-b"))
    assert cells(unattended.report(), "arguments.order") == [("May",)]
    assert cells(unattended.report("--month", "先月"), "arguments.order") == [("April",)]
    assert len(unattended.report("--since", f"{unattended.month[:4]}年4月30日")) == 2
    wrong = unattended.ringi("effects", "report", "--since", "4/30")
    assert (wrong.code, wrong.out) == (1, "") and "year first" in wrong.err


def test_a_file_is_utf8_with_a_mark_and_replaces_nothing(unattended, tmp_path):
    refund(unattended.desk, -5, order="00123", note='=HYPERLINK("x")\n髙橋')
    unattended.report("-o", path := tmp_path / "effects.csv")
    assert path.read_bytes().startswith(b"\xef\xbb\xbfkey,check,")
    assert cells(sheet(path.read_text()), "arguments.order", "arguments.note", "arguments.yen") == [
        ("'00123", '\'=HYPERLINK("x")\\n髙橋', "-5")
    ]
    assert "already exists" in unattended.ringi("effects", "report", "-o", path).err


def test_no_page_or_part_loses_an_effect(unattended, monkeypatch):
    orders = [(f"ORD-{n}",) for n in range(5)]
    for (order,) in orders:
        refund(unattended.desk, order=order)
    unattended.seal()
    whole = unattended.page("/usage/effects")
    assert cells(sheet(whole.text), "arguments.order") == orders
    assert whole.headers["content-disposition"].startswith("attachment")
    monkeypatch.setattr(files, "EFFECTS_IN_A_FILE", 2)
    monkeypatch.setattr("ringi.entrypoints.console.pages.usage.EFFECTS_IN_A_FILE", 2)
    assert unattended.get("/v1/reports/effects.csv").status_code == 422
    links = re.findall(r'/usage/effects\?([^"]*part=[^"]*)', unattended.page("/usage/effects").text)
    queries = [dict(parse_qsl(html.unescape(link))) for link in links]
    parts = [sheet(unattended.page("/usage/effects", **query).text) for query in queries]
    assert [cells(part, "arguments.order") for part in parts] == [
        orders[:2],
        orders[2:4],
        orders[4:],
    ]
    monkeypatch.setattr(pages, "PAGE_BYTES", 2500)
    assert unattended.get("/v1/reports/effects").json()["next"]
    assert cells(unattended.report(), "arguments.order") == orders
    monkeypatch.setattr(pages, "PAGE_BYTES", 1)
    assert unattended.page("/usage/effects", **queries[0]).status_code == 422


@pytest.mark.parametrize(
    "text",
    [
        *("=1+1", " @x", "＝1", "+81", "-x", "00123", "1-2", "1E5", "4/1", "12:30", "(5)", "50%"),
        *("TRUE", "#N/A", "MAR1", "1 Dec", "１２３", "4月1日", "R8.4.1", "¥500", "9" * 20),
    ],
)
def test_text_that_a_spreadsheet_would_change_is_marked(text):
    assert text_cell(text) == f"'{text}"


def test_no_formula_follows_a_semicolon():
    assert text_cell('late;=1+1;"@x;＝2; sorry') == "late;'=1+1;'\"@x;'＝2; sorry"


def test_other_values_are_left_alone_or_cut_openly():
    for text in (
        "ORD-100",
        "May",
        "1" + "mar" * 120 + "x",
        "返金 3 件",
        "E-7",
        "customer-1",
        '{"yen": 1}',
        "",
    ):
        assert text_cell(text) == text
    assert [number_cell(n) for n in (-5, 1.5, 10**15)] == ["-5", "1.5", f"'{10**15}"]
    long = text_cell("😀" * 20_000)
    assert len(long.encode("utf-16-le")) <= 2 * MAX_CELL_CHARACTERS and "[cut" in long
