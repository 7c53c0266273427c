import base64
import json
import threading
import uuid

import pytest

from ringi_cli.local.model import attempts, call, fail, say
from tests.harness import on_stack
from tests.labs.settings import FALLBACK

CARD = "４１１１ １１１１ １１１１ １１１１"
PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(40_000)).decode()


def sent(lab, prompt):
    """The latest request that the model got for this prompt, as text."""
    return json.dumps(lab.model.requests(prompt)[-1].body["messages"], ensure_ascii=False)


def upload(name, content):
    return {"name": name, "data": base64.b64encode(content).decode()}


def test_turns_share_history_with_their_own_user_and_agent_only(lab, me, session):
    first = lab.scripted(say("The first answer."))
    me.ask(first, "lab", session_id=session)
    for user, agent, shares in [
        (me, "lab", True),
        (me, "support", False),
        (lab.user("customer-2"), "lab", False),
        (lab.user("customer-b"), "lab", False),
    ]:
        prompt = lab.scripted(say("Hm."))
        user.ask(prompt, agent, session_id=session)
        assert ("The first answer." in sent(lab, prompt)) is shares
    assert me.get(f"/v1/sessions/{session}").json()["code"] == "ambiguous_session"
    assert lab.user("operator-1").get(f"/v1/sessions/{session}").status_code == 404
    assert lab.user("operator-1").delete(f"/v1/sessions/{session}").status_code == 404

    page = me.read(f"/v1/sessions/{session}", agent="lab", limit=1)
    assert [(t["prompt"], t["answer"]) for t in page["items"]] == [(first, "The first answer.")]
    rest = me.read(f"/v1/sessions/{session}", agent="lab", cursor=page["next"])
    assert ([turn["answer"] for turn in rest["items"]], rest["next"]) == (["Hm."], None)


@on_stack
def test_a_running_turn_holds_its_session_until_its_execution_dies(lab, me, session):
    release = threading.Event()
    slow = me.start(
        lab.scripted(lambda _: release.wait(60) and say("Late.")), "lab", session_id=session
    )
    refused = me.post("/v1/runs", json={"agent": "lab", "prompt": "Next", "session_id": session})
    assert (refused.status_code, refused.json()["run_id"]) == (409, slow["id"])
    lab.local.client("stepfunctions").stop_execution(executionArn=lab.local.execution_of(slow))
    assert me.ask(lab.scripted(say("Yes.")), "lab", session_id=session)["status"] == "succeeded"
    release.set()


def test_later_turns_know_that_a_request_is_pending_and_then_its_outcome(lab, me, session):
    waiting = me.ask(
        lab.scripted(call("file_note", name=session), say("Filed.")), "lab", session_id=session
    )
    meanwhile, afterwards = lab.scripted(say("Soon.")), lab.scripted(say("Yes."))
    assert me.ask(meanwhile, "lab", session_id=session)["status"] == "succeeded"
    assert "waits for a person's approval" in sent(lab, meanwhile)
    lab.user("approver-1").approve_all(waiting)
    me.finish(waiting)
    me.ask(afterwards, "lab", session_id=session)
    assert "created" in sent(lab, afterwards)
    assert "waits for" not in sent(lab, afterwards)


def test_session_attributes_last_and_prompt_attributes_do_not(lab, me, session):
    def seen(tool="work", **attributes):
        prompt = lab.scripted(call(tool, name=session), say("Done."))
        run = me.ask(prompt, "lab", session_id=session, **attributes)
        lab.user("approver-1").approve_all(run)
        result = me.finish(run)["calls"][0]["result"]
        return result["session"], result["prompt"], lab.model.requests(prompt)[0].body

    lasting = {"locale": "ja-JP", "preferred_unit": "metric"}
    passing = {"request_id": "req-1", "time_zone": "Asia/Tokyo"}
    *told, request = seen("file_note", session_attributes=lasting, prompt_attributes=passing)
    assert told == [lasting, passing]
    assert "Asia/Tokyo" in str(request["messages"][-1])
    assert "Asia/Tokyo" not in str(request["system"])
    *told, request = seen()
    assert told == [lasting, {}]
    assert "metric" in str(request["messages"][-1])
    assert "Asia/Tokyo" not in str(request["messages"][-1])
    assert seen(session_attributes={"locale": None})[0] == {"preferred_unit": "metric"}


@pytest.mark.parametrize("field", ["session_attributes", "prompt_attributes"])
def test_bad_attributes_are_refused_unechoed_and_unstored(me, session, stored, field):
    name = "locale" if field == "session_attributes" else "request_id"
    for attributes, code in [
        ({name: CARD}, "sensitive_attribute"),
        ({name: "AKIA" + "IOSFODNN7EXAMPLE"}, "sensitive_attribute"),
        ({name: 4111111111111111}, "invalid_attribute"),
        ({name: "1" * 1001}, "invalid_attribute"),
        ({"4111111111111111": "x"}, "unknown_attribute"),
        ({"tenant": "tenant-b"}, "unknown_attribute"),
    ]:
        body = {"agent": "lab", "prompt": "Hi", "session_id": session, field: attributes}
        response = me.post("/v1/runs", json=body)
        assert (response.status_code, response.json()["code"]) == (422, code)
        assert not any(part in str(response.json()) for part in ("1111", "１１１１", "AKIA"))
    assert stored(session.removeprefix("chat:")) == set()


def test_a_card_in_a_prompt_reaches_neither_the_store_nor_the_model(lab, me, stored):
    marker = lab.scripted(say("Noted."))
    run = me.ask(f"{marker} ORD-100 追跡番号 4123-4567-8901 カード {CARD}", "lab")
    assert run["prompt"] == f"{marker} ORD-100 追跡番号 4123-4567-8901 カード [card number removed]"
    assert CARD not in sent(lab, marker)
    assert (stored(CARD), stored("4123-4567-8901")) == (set(), {"Conve"})


def test_a_result_of_megabytes_goes_to_the_bucket_and_the_model_gets_a_marked_part(lab, me, stored):
    prompt = lab.scripted(call("work", characters=1_000_000), say("Long."))
    run = me.ask(prompt, "lab")
    assert run["calls"][0]["result"]["truncated"] is True
    assert "truncated" in sent(lab, prompt)
    assert len(sent(lab, prompt)) < 25_000
    assert stored("あ" * 1_000_000) == {"bucket"}


@on_stack
def test_files_reach_the_model_and_mark_the_session_as_untrusted(lab, me, session):
    files = [{"name": "写真.JPG", "data": PNG}, upload("明細.CSV", "\ufeff品名\r\n".encode())]
    prompt = lab.scripted(say("Seen."))
    run = me.ask(prompt, "lab", session_id=session, attachments=files)
    image, document, *_ = lab.model.requests(prompt)[0].body["messages"][0]["content"]
    assert image["image"] == {"format": "png", "source": {"bytes": PNG}}
    assert document["document"]["format"] == "csv"
    assert [file["name"] for file in run["attachments"]] == ["写真.JPG", "明細.CSV"]
    assert run["untrusted_sources"] == ["an attachment"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ([upload("a.csv", "品名".encode("shift_jis"))], "not UTF-8"),
        ([upload("a.txt", b"")], "is empty"),
        ([upload("a.exe", b"MZ")], "is none of"),
        ([upload("a.pdf", b"<html>")], "not a pdf"),
        ([{"name": "a.txt", "data": "今日は"}], "not base64"),
        ([upload("a.png", b"\x89PNG" + bytes(3_750_000))], "3.75 MB"),
        ([upload("a.txt", b"a")] * 6, "5 documents"),
    ],
)
def test_a_file_that_bedrock_would_refuse_is_refused_with_its_cause(me, files, cause):
    response = me.post("/v1/runs", json={"agent": "lab", "prompt": "Hi", "attachments": files})
    assert response.status_code == 422
    assert cause in response.json()["detail"]


@on_stack
def test_a_throttled_run_goes_on_with_the_fallback_model(lab, me):
    name = uuid.uuid4().hex
    prompt = lab.scripted(
        attempts(fail("ThrottlingException"), call("work", name=name)), say("Ok.")
    )
    assert me.ask(prompt, "lab")["status"] == "succeeded"
    models = [seen.model_id for seen in lab.model.requests(prompt)]
    assert models == ["jp.amazon.nova-2-lite-v1:0", FALLBACK, FALLBACK]
