"""An erasure at every point of a run. The function may then die."""

import base64
import itertools
from contextlib import suppress
from datetime import timedelta
from unittest import mock

import pytest

from ringi import Agent, Call, Caller, Checked, Effect, Policy, tool
from ringi.core.aws import client
from ringi.core.errors import Refused
from ringi.core.storage.records import Table, partition
from ringi.gate.calls.record import CallRef
from ringi.gate.calls.reports import Report
from ringi.gate.calls.results import Result
from ringi.loop.events.text import Piece
from ringi.loop.requests.run_request import RunRequest
from ringi.loop.requests.start import start_run
from ringi.loop.session import Session
from ringi.loop.steps.step import take_step
from ringi.operations.effects import resolve
from ringi.operations.erasure.sessions import erase_session
from ringi.operations.erasure.users import erase_user
from ringi.testing import call
from ringi.testing.engine import Crash
from ringi.testing.sandbox import CUSTOMER

OPERATOR = Caller(tenant=CUSTOMER.tenant, user="operator-1", groups=("operators",))
SESSION = Session(tenant=CUSTOMER.tenant, user=CUSTOMER.user, agent="shop", id="s")
SECRET = "Hanako"
LARGE = f"{SECRET}様の住所" * 2000
ENCODED = base64.b64encode(LARGE.encode()).decode()
HALF_AN_HOUR = timedelta(minutes=30)


def preview(args, call):
    return Checked(preview={"note": args.note[:100]})


@tool(effect=Effect(operation="filing", entity="number"), check=preview)
def file_note(number: int, note: str) -> str:
    """File a note."""
    return note


@tool(read_only=True)
def look(note: str, *, call: Call) -> str:
    """Look something up."""
    call.progress(SECRET)
    return note


ATTRIBUTES = {"session_attributes": list("abcde"), "prompt_attributes": list("abcde")}
helper = Agent(
    name="helper", description="Helps.", instructions="Help.", tools=[look], **ATTRIBUTES
)
shop = Agent(
    name="shop",
    instructions="Help.",
    tools=[look, file_note],
    delegates=[helper],
    policy=Policy(approval_required=["file_note"]),
    **ATTRIBUTES,
)


class Race:
    """Runs `meanwhile` just before the first S3 request or commit that `at` picks."""

    def __init__(self, desk, monkeypatch):
        self.desk, self.deployment = desk, desk._deployment
        self._at, self.happened, self._dying, self.bodies_put = None, False, False, 0
        send = self.deployment.store._send

        def commit(actions):
            self._before("Commit", actions)
            return send(actions)

        monkeypatch.setattr(self.deployment.store, "_send", commit)
        client("s3").meta.events.register(
            "provide-client-params", lambda params, model, **_: self._before(model.name, params)
        )
        client("s3").meta.events.register("after-call.s3.PutObject", self._after_put)

    def arm(self, at, meanwhile, *, then_die=False):
        self._at, self._meanwhile, self._then_die = at, meanwhile, then_die

    def _before(self, operation, request):
        if self._at and self._at(operation, str(request)):
            self._at, self.happened = None, True
            self._meanwhile()
            self._dying = self._then_die

    def _after_put(self, **_):
        if self._dying:
            self._dying = False
            raise Crash

    def erase_session(self):
        assert erase_session(self.deployment, CUSTOMER, SESSION, float("inf"))

    def erase_user(self):
        erasure = erase_user(self.deployment, OPERATOR, CUSTOMER.user, "Asked.", None)
        assert erasure.next is None
        return erasure

    def items(self, table):
        return list(self.deployment.store.rows(self.deployment.wiring.tables[table]).values())

    def holders(self):
        """The tables whose items or bodies hold the secret."""
        wiring, marks = self.deployment.wiring, (SECRET, ENCODED[:24])
        stored = [(str(table), str(self.items(table))) for table in wiring.tables]
        for each in client("s3").list_objects_v2(Bucket=wiring.bucket).get("Contents", ()):
            body = client("s3").get_object(Bucket=wiring.bucket, Key=each["Key"])["Body"]
            stored.append((each["Key"].split("/")[1], body.read().decode()))
        return {table for table, text in stored if any(mark in text for mark in marks)}

    def ask(self, script, **fields):
        """Takes a run as far as it goes. A function that dies is not started again."""
        with suppress(Crash):
            request = RunRequest(agent="shop", prompt=SECRET, session_id="s", **fields)
            run = start_run(self.deployment, CUSTOMER, request, None)
            self.deployment.bedrock.scripts[run.id] = script
            view = self.desk.refresh(run)
            assert all(each.error in (None, "run_ended") for each in view.calls)
            return self.desk.approve(view) if view.approvals else view


@pytest.fixture
def race(sandbox, monkeypatch):
    return Race(sandbox(shop), monkeypatch)


def body_of(table, skip=0):
    seen = itertools.count()
    return lambda operation, request: (
        operation == "PutObject" and f"'tenant-a/{table}/" in request and next(seen) == skip
    )


LOOK = [call("look", note=LARGE), LARGE]
FILE = [call("file_note", number=1, note=LARGE), "Filed."]
UPLOADS = {
    "a reply": (LOOK, "conversations"),
    "a call's arguments": (LOOK, "calls"),
    "a result": (LOOK, "reports"),
    "an answer": (LOOK, "conversations", 1),
    "a write's report": (FILE, "reports"),
    "an approval": (FILE, "approvals"),
    "a claim": (FILE, "ledger"),
    "an effect's result": (FILE, "ledger", 1),
}


@pytest.mark.parametrize("upload", UPLOADS)
@pytest.mark.parametrize("then_die", [False, True])
def test_the_reconciler_erases_a_body_that_lands_after_a_users_erasure(race, upload, then_die):
    script, *which = UPLOADS[upload]
    race.arm(body_of(*which), race.erase_user, then_die=then_die)
    race.ask(script)
    assert (race.happened, bool(race.holders())) == (True, True)
    race.desk.advance(HALF_AN_HOUR)
    for effect in race.desk.effects():
        if effect.state == "in_doubt":
            found = {"happened": True, "result": SECRET, "reason": "In the log.", "fence": None}
            resolve(race.deployment, OPERATOR, effect.id, **found)
    race.desk.advance(HALF_AN_HOUR)
    assert race.holders() == set()
    assert not [item for item in race.items(Table.RUNS) if "#sweep#" in item["pk"]["S"]]


@pytest.mark.parametrize("script", [LOOK, FILE])
def test_the_reconciler_erases_what_no_index_listed_at_a_users_erasure(race, script):
    race.ask(script)
    with mock.patch.object(type(race.deployment.store), "listed", return_value=[]):
        assert race.erase_user().runs == 0
    assert "conversations" in race.holders()
    race.desk.advance(timedelta(seconds=30))
    later = race.desk.ask("I am back.", ["Welcome."])
    race.desk.advance(timedelta(seconds=30))
    assert race.holders() == set()
    assert race.desk.refresh(later).answer == "Welcome."


@pytest.mark.parametrize("upload", ["a reply", "a call's arguments", "a result", "an approval"])
@pytest.mark.parametrize("again", ["erase_session", "erase_user"])
def test_a_later_erasure_finds_a_body_whose_messages_are_gone(race, upload, again):
    script, *which = UPLOADS[upload]
    race.arm(body_of(*which), race.erase_session, then_die=True)
    race.ask(script)
    assert race.holders()
    getattr(race, again)()
    assert race.holders() == set()


def test_a_result_that_comes_after_the_erasure_never_reaches_the_bucket(race):
    race.arm(lambda _, request: ".progress" in request, race.erase_session)
    race.ask(LOOK)
    assert (race.happened, race.holders()) == (True, set())


def test_a_call_that_was_about_to_start_writes_no_report(race):
    race.arm(lambda name, request: name == "Commit" and "reports" in request, race.erase_session)
    race.ask([call("look", note=SECRET), "Done."])
    assert (race.happened, race.holders()) == (True, set())


def test_the_prompt_of_a_child_that_was_never_stored_is_erased(race):
    attributes = {kind: dict.fromkeys(names, "あ" * 990) for kind, names in ATTRIBUTES.items()}
    race.arm(
        lambda name, request: name == "PutObject" and "receipts" in request, race.erase_session
    )
    task = SECRET + "あ" * 3000
    race.ask({"shop": [call("ask_helper", task=task)]}, **attributes)
    assert (race.happened, race.holders()) == (True, {"conversations"})
    race.desk.advance(HALF_AN_HOUR)
    assert race.holders() == set()


@pytest.mark.parametrize("erase", ["erase_session", "erase_user"])
@pytest.mark.parametrize("earlier_turn", [False, True])
def test_an_attachment_of_a_request_that_died_is_erased(race, erase, earlier_turn):
    if earlier_turn:
        race.ask(["Hello."])
    race.arm(body_of("conversations"), lambda: None, then_die=True)
    race.ask(["Read."], attachments=[{"name": "a.txt", "data": ENCODED}])
    assert "conversations" in race.holders()
    getattr(race, erase)()
    assert race.holders() == set()


def test_a_turn_that_follows_the_erasure_keeps_its_attachment(race):
    race.ask(["Hello."])
    race.arm(body_of("conversations"), race.erase_session)
    run = race.ask(["Read."], attachments=[{"name": "a.txt", "data": ENCODED}])
    race.desk.advance(HALF_AN_HOUR)
    assert (race.happened, run.answer) == (True, "Read.")
    assert race.ask(["Read again."]).answer == "Read again."


def test_erasing_a_session_keeps_a_result_that_is_on_its_way_to_the_ledger(race):
    race.arm(lambda _, request: "effect.done" in request, race.erase_session)
    race.ask(FILE)
    race.desk.advance(HALF_AN_HOUR)
    assert (race.happened, race.holders()) == (True, {"approvals", "ledger"})
    assert SECRET in str(race.desk.effects()[0].result)


def test_an_effect_after_a_users_erasure_keeps_its_result(race):
    race.erase_user()
    race.desk.advance(timedelta(seconds=1))
    race.ask(FILE)
    race.desk.advance(HALF_AN_HOUR)
    assert SECRET in str(race.desk.effects()[0].result)


def test_an_edit_leaves_no_draft(race):
    run = race.desk.ask("File.", [call("file_note", number=1, note="a"), "Filed."], session_id="s")
    race.arm(lambda name, request: SECRET in request, race.erase_session)
    with pytest.raises(Refused):
        race.desk.edit(run, {"note": SECRET})
    assert (race.happened, race.holders()) == (True, set())


def test_a_long_answer_to_an_erased_session_never_reaches_the_bucket(race, monkeypatch):
    def erased_meanwhile(request, on_text, converse=race.deployment.bedrock.converse):
        answer = converse(request, lambda _: None)
        race.erase_session()
        race.arm(body_of("conversations"), lambda: None)
        return answer

    monkeypatch.setattr(race.deployment.bedrock, "converse", erased_meanwhile)
    assert race.ask([LARGE]).status == "cancelled"
    assert (race.happened, race.holders()) == (False, set())


def test_live_text_of_a_model_step_that_died_goes_when_the_step_is_repeated(race, monkeypatch):
    def erased_and_dead(request, on_text):
        run, _ = race.deployment.bedrock.asking
        race.erase_session()
        name = partition(run.tenant, "text", run.id)
        race.deployment.commit([Piece(name=name, step=1, attempt=1, offset=0, text=SECRET)])
        raise Crash

    monkeypatch.setattr(race.deployment.bedrock, "converse", erased_and_dead)
    race.ask([])
    assert race.holders() == {"events"}
    run, _ = race.deployment.bedrock.asking
    take_step(race.deployment, run.key(), run.agent, run.execution, 1)
    assert race.holders() == set()


def test_a_users_erasure_finds_a_report_that_the_first_release_left(race):
    run = race.desk.ask("File.", [[call("file_note", number=1, note="a")]], session_id="s")
    race.erase_session()
    race.desk.advance(HALF_AN_HOUR)
    ref = CallRef(tenant=CUSTOMER.tenant, run_id=run.id, tool="look", step=1, index=1)
    race.deployment.commit([Report(ref=ref, result=Result(outcome="ok", value=SECRET))])
    race.erase_user()
    assert race.holders() == set()
