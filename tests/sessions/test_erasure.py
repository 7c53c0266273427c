import base64
import uuid

from ringi.loop.conversation.recaps import WINDOW_TURNS
from ringi_cli.local.model import call, reply, say
from tests.harness import eventually


def talk(lab, user, session, secret):
    """Puts `secret` wherever a session can hold text, in small items and in large ones."""
    entity = uuid.uuid4().hex
    calls = [
        call(tool, name=f"{entity} {secret}", characters=20_000) for tool in ("work", "file_note")
    ]
    marker = lab.scripted(reply(f"{secret} " * 5, *calls, pace=0.02), say(secret))
    run = user.ask(
        f"{marker} {secret}",
        "lab",
        session_id=session,
        session_attributes={"locale": secret},
        prompt_attributes={"request_id": secret},
        attachments=[{"name": "a.txt", "data": base64.b64encode(secret.encode() * 4000).decode()}],
    )
    lab.user("approver-1").decide(run["approvals"][0], comment=f"Fine, {secret}")
    return user.finish(run), entity


def new_secret():
    # A multiple of three bytes, so that it looks the same wherever it is in base64.
    return uuid.uuid4().hex[:12]


def test_deleting_a_session_erases_its_text_and_nothing_else(lab, me, session, stored):
    secret, kept = new_secret(), lab.scripted(say("Kept."))
    other = me.ask(kept, "lab")
    run, _ = talk(lab, me, session, secret)
    encoded = base64.b64encode(secret.encode()).decode()
    assert stored(secret) >= {"Conve", "Calls", "Repor", "Event", "bucket"}
    assert stored(encoded) == {"bucket"}

    for _ in range(2):
        assert me.delete(f"/v1/sessions/{session}").json() == {"id": session, "agents": ["lab"]}
    # What was approved and done stays on record. A large ledger entry is in the bucket, and its
    # item holds an abridged copy.
    assert (stored(secret), stored(encoded)) == ({"Appro", "Ledge", "bucket"}, set())
    assert me.get(f"/v1/sessions/{session}").status_code == 404
    after = me.read(f"/v1/runs/{run['id']}")
    assert (after["prompt"], after["answer"], after["calls"]) == (None, None, [])
    assert secret not in me.get(f"/v1/runs/{run['id']}/events?mode=messages,values,custom").text
    assert me.read(f"/v1/runs/{other['id']}")["answer"] == "Kept."

    prompt = lab.scripted(say("Hello."))
    assert me.ask(prompt, "lab", session_id=session)["untrusted_sources"] == []
    assert secret not in str(lab.model.requests(prompt)[0].body)


def test_deleting_a_session_cancels_its_runs_and_leaves_no_late_text(lab, me, session, stored):
    secret = new_secret()
    waiting = me.ask(lab.scripted(call("file_note", name=session)), "lab", session_id=session)
    writing = me.start(lab.scripted(reply(f"{secret} " * 20, pace=0.1)), "lab", session_id=session)
    me.read(f"/v1/runs/{writing['id']}/events", wait=20)
    assert me.delete(f"/v1/sessions/{session}").status_code == 200
    assert [me.wait(run)["status"] for run in (waiting, writing)] == ["cancelled", "cancelled"]
    assert me.read(f"/v1/approvals/{waiting['approvals'][0]}")["status"] == "withdrawn"
    states = lab.local.client("stepfunctions")
    eventually(
        lambda: states.describe_execution(executionArn=lab.local.execution_of(writing)).get(
            "stopDate"
        )
    )
    assert stored(secret) == set()


def test_an_operator_erases_a_user_and_their_keys_still_deduplicate(lab, me, session, stored):
    leaver, operator, secret = lab.new_customer(), lab.user("operator-1"), new_secret()
    run, entity = talk(lab, leaver, session, secret)
    mine, _ = talk(lab, me, session, kept := new_secret())
    events = leaver.audit(run)

    body = {"user": leaver.name, "reason": "They asked."}
    assert leaver.post("/v1/erasures", json=body).status_code == 403
    erased = operator.post("/v1/erasures", json=body).raise_for_status().json()
    assert (erased["next"], erased["effects"], erased["unsettled_effects"]) == (None, 1, [])
    assert stored(secret) == set()
    assert kept in me.read(f"/v1/runs/{mine['id']}")["answer"]
    [added] = [event for event in leaver.audit(run) if event not in events]
    assert (added["type"], added["actor"]["user"]) == ("approval.erased", "operator-1")
    assert len(leaver.audit(run)) == len(events) + 1
    approval = operator.read(f"/v1/approvals/{run['calls'][1]['approval_id']}")
    assert (approval["erased"], approval["status"], approval["arguments"]) == (True, "approved", {})

    same = call("file_note", name=f"{entity} {secret}", characters=20_000)
    again = leaver.ask(lab.scripted(reply(same, call("file_note", name=entity)), say("Ok.")), "lab")
    assert [(c["outcome"], c["result"]) for c in again["calls"]] == [
        ("replayed", None),
        ("conflict", None),
    ]


def test_a_long_session_is_erased_with_its_recap(lab, me, session, stored):
    secret = new_secret()
    first = lab.scripted(call("file_note", name=f"{session} {secret}"), say("Not filed."))
    waiting = me.ask(first, "lab", session_id=session)
    lab.user("approver-1").decide(waiting["approvals"][0], "reject")
    me.finish(waiting)
    later = lab.scripted(say("Hm."))
    for _ in range(WINDOW_TURNS + 1):
        me.ask(later, "lab", session_id=session)
    request = str(lab.model.requests(later)[-1].body)
    assert (secret in request, first in request) == (True, False)
    eventually(lambda: me.delete(f"/v1/sessions/{session}").status_code == 200)
    assert stored(secret) == {"Appro"}
