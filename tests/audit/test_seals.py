"""Sealing, and what shows when someone changes the table or the bucket."""

import json
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from ringi.core.settings import SealWiring
from ringi.operations.audit.sealer import seal_events
from ringi.operations.audit.stored_events import stored_event
from ringi.operations.audit.vault import Vault
from ringi_cli.local.emulator.strain import strained
from ringi_cli.local.model import call, say
from tests.audit.office import check, kinds
from tests.harness import eventually

ENDED = "run/run.ended"


@pytest.fixture(scope="module")
def spare(office):
    """Sealed runs, each for one test to spoil."""
    runs = [office.customer.start(office.world.scripted(say("Hello.")), "lab") for _ in range(11)]
    trails = [office.customer.finish(run)["id"] for run in runs]
    eventually(lambda: not any(office.report(trail).unsealed for trail in trails))
    return trails


@pytest.fixture
def trail(spare):
    return spare.pop()


def around(moment):
    names = {"since": moment - 1, "until": moment + 1}
    return {name: datetime.fromtimestamp(at, UTC).isoformat() for name, at in names.items()}


def delivery(*items):
    """A batch as the stream delivers it."""
    changes = [
        {
            "Keys": {"pk": item["pk"], "sk": item["sk"]},
            "NewImage": item,
            "ApproximateCreationDateTime": json.loads(item["document"]["S"])["at"],
        }
        for item in items
    ]
    return {"Records": [{"eventName": "INSERT", "dynamodb": change} for change in changes]}


def edited(item):
    document = item["document"]["S"].replace("customer-1", "customer-2")
    return item | {"document": {"S": document}}


def test_an_event_edited_in_the_table_is_named(office, trail):
    office.put(edited(office.get("audit", f"tenant-a#audit#{trail}", "run/run.requested")))
    assert kinds(office.report(trail)) == [("edited", "run/run.requested")]


def test_an_event_edited_before_it_is_sealed_is_named_too(office):
    trail = uuid.uuid4().hex
    item = office.item(trail, "first", resource="customer-1")
    office.put(item)
    office.put(edited(item))
    assert kinds(office.sealed(trail)) == [("edited", "first")]


def test_an_event_made_to_expire_early_is_missed(office, trail):
    item = office.get("audit", f"tenant-a#audit#{trail}", "run/run.requested")
    office.put(item | {"ttl": {"N": "1"}})
    assert kinds(office.report(trail)) == [("removed", "run/run.requested")]


def test_an_event_that_retention_expired_is_counted_and_not_served(office):
    trail = uuid.uuid4().hex
    office.put(office.item(trail, "kept"))
    office.invoke("sealer", delivery(office.item(trail, "old", ttl=time.time() - 1)))
    office.put(office.item(trail, "old", ttl=time.time() - 1))
    report = office.sealed(trail)
    assert (report.problems, report.events, report.expired) == ([], 1, 1)


def test_a_run_deleted_with_its_events_and_seals_shows_in_its_period(office, trail):
    run = office.get("runs", f"tenant-a#run#{trail}")
    office.delete(run, "runs")
    for item in office.items(trail):
        office.delete(item)
    for seal in office.seals(trail):
        office.s3.delete_object(Bucket=office.bucket, Key=seal["Key"])
    lines = office.export(**around(json.loads(run["document"]["S"])["created_at"]))
    missed = [(p.kind, p.event) for p in check(lines, office.key).problems if p.trail == trail]
    assert missed == [("removed", "run/run.requested"), ("removed", ENDED)]


def test_a_sealed_run_is_in_its_period_before_the_index_lists_it(office):
    with strained(office.local.aws_endpoint_url, index_lag_seconds=600):
        trail = office.ask()["id"]
        office.sealed(trail)
        created = json.loads(office.get("runs", f"tenant-a#run#{trail}")["document"]["S"])
        lagging = office.export(**around(created["created_at"]))
    caught_up = office.export(**around(created["created_at"]))
    lines = [[line for line in each if line.get("trail") == trail] for each in (lagging, caught_up)]
    assert lines[0] == lines[1] != []


def test_a_last_seal_destroyed_with_its_events_shows_by_the_runs_record(office, trail):
    office.destroy(office.seals(trail)[-1])
    office.delete(office.get("audit", f"tenant-a#audit#{trail}", ENDED))
    assert kinds(office.report(trail)) == [("cut_off", ENDED)]


def test_a_destroyed_seal_breaks_the_chain(office, trail):
    late = office.item(trail, "late")
    office.put(late)
    office.invoke("sealer", delivery(late))
    office.destroy(office.seals(trail)[0])
    assert ("missing_seal", None) in kinds(office.report(trail))


def test_an_approval_added_after_the_run_or_backdated_is_named(office, trail):
    office.put(office.item(trail, "after", type="approval.approved", at=time.time() + 10))
    office.put(office.item(trail, "backdated", at=time.time() - 3600))
    office.put(office.item(trail, "copied") | {"document": office.items(trail)[-1]["document"]})
    eventually(lambda: not office.report(trail).unsealed)
    assert sorted(kinds(office.report(trail))) == [
        ("added", "after"),
        ("added", "backdated"),
        ("added", "copied"),
    ]


def test_a_forged_seal_is_named_and_hides_neither_the_real_one_nor_later_events(office, trail):
    first = office.seals(trail)[0]
    body = json.load(office.s3.get_object(Bucket=office.bucket, **first)["Body"])
    body["seal"]["events"].pop(0)
    office.s3.put_object(Bucket=office.bucket, Key=first["Key"], Body=json.dumps(body))
    office.s3.put_object(Bucket=office.bucket, Key=first["Key"], Body=b"\xff[")
    late = office.item(trail, "late")
    office.put(late)
    office.invoke("sealer", delivery(late))
    report = office.report(trail)
    assert (kinds(report), report.events) == ([("forged_seal", None)] * 2, 3)


@pytest.mark.parametrize(("tenant", "moved_from"), [("tenant-a", "trail"), ("tenant-b", "tenant")])
def test_a_seal_moved_from_another_run_or_tenant_is_named(office, tenant, moved_from):
    source = uuid.uuid4().hex
    target = uuid.uuid4().hex if tenant == "tenant-a" else source
    office.invoke("sealer", delivery(office.item(source, "first", tenant=tenant)))
    body = office.s3.get_object(Bucket=office.bucket, **office.seals(source, tenant)[0])["Body"]
    key = f"tenant-a/trails/{target}/000001.json"
    office.s3.put_object(Bucket=office.bucket, Key=key, Body=body.read())
    assert f"moved here from the {moved_from}" in office.report(target).problems[0].message


def test_sealers_that_race_and_repeat_seal_each_event_once(office):
    trail = uuid.uuid4().hex
    items = [office.item(trail, f"event-{number}") for number in range(6)]
    for item in items:
        office.put(item)
    batches = [delivery(*items[first : first + 2]) for first in (0, 2, 4, 1, 3, 0)]
    with ThreadPoolExecutor(len(batches)) as pool:
        list(pool.map(lambda batch: office.invoke("sealer", batch), batches))
    lines = office.export(trail=trail)
    links = [link["id"] for line in lines if "seal" in line for link in line["seal"]["events"]]
    assert sorted(links) == [item["sk"]["S"] for item in items]
    assert not check(lines, office.key).problems


@pytest.fixture
def vault(office, monkeypatch):
    monkeypatch.setattr("ringi.operations.audit.vault.client", office.local.client)
    return Vault(SealWiring.model_validate_json(office.variables("sealer")["RINGI_SEALS"]))


def test_a_sealer_that_is_overtaken_follows_the_winner(office, vault):
    trail, add = uuid.uuid4().hex, vault.add

    def overtaken(seal):
        office.invoke("sealer", delivery(office.item(trail, "winner")))
        add(seal)

    vault.add = overtaken
    seal_events(vault, "tenant-a", trail, [stored_event(office.item(trail, "loser"))])
    first, second = (kept.seal for kept in vault.read(vault.slots("tenant-a", trail)))
    assert (second.number, second.previous, second.events[0].id) == (2, first.head, "loser")


@pytest.mark.parametrize("stored", [False, True])
def test_a_sealer_that_dies_around_its_write_leaves_one_seal_after_the_retry(office, vault, stored):
    trail, add = uuid.uuid4().hex, vault.add
    item = office.item(trail, "only")

    def dying(seal):
        if stored:
            add(seal)
        raise ConnectionError

    vault.add = dying
    with pytest.raises(ConnectionError):
        seal_events(vault, "tenant-a", trail, [stored_event(item)])
    office.invoke("sealer", delivery(item))
    assert len(office.seals(trail)) == 1
    assert sum(place.endswith(trail) for place in vault.beginnings("tenant-a", "")) == 1


def test_a_runs_first_event_delivered_again_is_not_sealed_again(office, trail):
    before = office.seals(trail)
    office.invoke("sealer", delivery(*office.items(trail)))
    assert office.seals(trail) == before


def test_hiding_a_first_seal_to_have_an_edited_event_sealed_shows(office, trail):
    office.s3.delete_object(Bucket=office.bucket, Key=office.seals(trail)[0]["Key"])
    item = edited(office.get("audit", f"tenant-a#audit#{trail}", "run/run.requested"))
    office.put(item)
    office.invoke("sealer", delivery(item))
    assert ("broken_chain", None) in kinds(office.report(trail))


def test_events_that_the_stream_lost_are_sealed_from_the_table_and_marked_late(office, trail):
    for seal in office.seals(trail):
        office.destroy(seal)
    assert len(office.report(trail).unsealed) == 2
    request = {"tenant": "tenant-a", "trail": trail}
    assert office.invoke("sealer", request) == {"sealed": 2}
    assert office.invoke("sealer", request) == {"sealed": 0}
    report = office.report(trail)
    assert (report.problems, report.unsealed, len(report.sealed_late)) == ([], [], 2)


def test_rubbish_in_the_table_does_not_stop_sealing(office):
    trail = uuid.uuid4().hex
    office.put({"pk": {"S": "no/such/tenant"}, "sk": {"S": "x"}})
    office.put({"pk": {"S": f"tenant-a#audit#{trail}"}, "sk": {"S": "bare"}, "ttl": {"S": "x"}})
    office.put(office.item(trail, "nan", at=float("nan")))
    office.put(office.item(trail, "sound"))
    report = office.sealed(trail)
    assert (sorted(kinds(report)), report.events) == ([("added", "bare"), ("added", "nan")], 1)


def test_a_long_trail_and_many_trails_come_in_pages_that_verify_as_one(office):
    at = 1_700_000_000
    long = [office.item("long", f"event-{number:03d}", at=at) for number in range(520)]
    short = [office.item(f"short-{number}", "only", at=at + number) for number in range(27)]
    # Sealed as if written then, before the table's own stream can bring them.
    for batch in (long[:499], long[499:510], long[510:], short):
        office.invoke("sealer", delivery(*batch))
    for first in range(0, len(items := long + short), 25):
        puts = [{"PutRequest": {"Item": item}} for item in items[first : first + 25]]
        office.dynamodb.batch_write_item(RequestItems={office.tables["audit"]: puts})

    pages = list(office.pages(since="2023-11-14T00:00:00Z", until="2023-11-15T00:00:00Z"))
    assert len(pages) >= 3
    report = check([line for page in pages for line in page], office.key)
    assert (report.problems, report.trails, report.events) == ([], 28, len(items))
    for left_out in range(len(pages)):
        rest = [line for page in pages if page is not pages[left_out] for line in page]
        assert check(rest, office.key).problems
    assert check(office.export(trail="long"), office.key).events == len(long)


def test_only_an_operator_exports_and_only_their_own_tenant(office):
    theirs = office.world.user("customer-b").ask(office.world.scripted(say("Hello.")), "lab")
    eventually(lambda: office.seals(theirs["id"], "tenant-b"))
    assert office.operator.get("/v1/audit", params={"trail": theirs["id"]}).status_code == 404
    created = datetime.fromisoformat(theirs["created_at"]).timestamp()
    assert theirs["id"] not in json.dumps(office.export(**around(created)))
    for account in ("customer-1", "approver-1"):
        for path in (f"/v1/audit?trail={theirs['id']}", "/v1/audit/key", "/v1/audit/approvals/a"):
            assert office.world.user(account).get(path).status_code == 403


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({}, "either"),
        ({"trail": "../tenant-b"}, "trail"),
        ({"trail": "a", "cursor": "../../tenant-b"}, "cursor"),
        ({"since": "2026-01-01T00:00:00", "until": "2026-01-02T00:00:00"}, "offset"),
        ({"since": "2026-01-02T00:00:00Z", "until": "2026-01-01T00:00:00Z"}, "before"),
        ({"since": "2020-01-01T00:00:00Z", "until": "2026-01-01T00:00:00Z"}, "366 days"),
    ],
)
def test_a_bad_request_for_an_export_is_told_its_cause(office, query, cause):
    response = office.operator.get("/v1/audit", params=query)
    assert response.status_code == 422
    assert cause in response.json()["detail"]


def test_a_tool_can_neither_sign_nor_write_seals_or_operators_events(office):
    key, table = office.local.outputs["SealKeyArn"], office.tables["audit"]
    run = office.ask(call("try_rights", key=key, bucket=office.bucket, table=table))
    assert run["calls"][0]["result"] == {"text": "own_event"}
