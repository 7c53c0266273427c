"""The client reads what a later release of the API sends, and this release stays strict."""

import subprocess
import sys
import threading
from http.server import HTTPServer

import pytest
from pydantic import ValidationError

import ringi.client
from ringi import Caller
from ringi.client import ApiError, Approval, Client, Event, Run
from ringi.wire.approvals import VoteView
from ringi.wire.attachments import Attachment
from ringi.wire.calls import CallView
from ringi.wire.reasons import Reason
from tests.cli.mock_api import Handler

NOON = "2026-01-01T12:00:00Z"
CALLER = {"tenant": "acme", "user": "hanako", "groups": [], "identity": "verified"}
CALL = {
    **dict.fromkeys(("error", "message", "result", "key", "approval_id", "comment")),
    "id": "c",
    "tool": "refund",
    "kind": "tool",
    "outcome": "created",
    "arguments": {},
    "edited": False,
}
FILE = {"name": "領収書.png", "kind": "image", "format": "png", "size": 1}
TOKENS = ("input", "output", "cache_read", "cache_write", "total", "charged")
RUN = {
    **dict.fromkeys(("id", "root_id", "agent", "session_id", "execution_arn"), "r"),
    **dict.fromkeys(("parent_id", "reason", "detail", "ended_at", "prompt", "answer", "output")),
    "caller": CALLER,
    "status": "running",
    "created_at": NOON,
    "approvals": [],
    "untrusted_sources": [],
    "attachments": [FILE],
    "calls": [CALL],
    "usage": {f"{kind}_tokens": 0 for kind in TOKENS} | {"cost_usd": None},
}
REASON = {"code": "rule", "message": "It is a large refund."}
VOTE = {"user": "taro", "decision": "approve", "at": NOON, "comment": None, "counts": True}
APPROVAL = {
    **dict.fromkeys(("id", "run_id", "root_run_id", "agent", "tool", "digest", "model_says"), "a"),
    **dict.fromkeys(("original_arguments", "key", "decided_at")),
    **dict.fromkeys(("by_requester", "or_requester", "can_decide", "can_edit", "erased"), False),
    "arguments": {},
    "preview": {},
    "status": "pending",
    "requester": CALLER,
    "reasons": [REASON],
    "votes": [VOTE],
    "untrusted_sources": [],
    "approver_groups": [],
    "approvers_needed": 1,
    "created_at": NOON,
    "expires_at": NOON,
}
EVENT = {"mode": "updates", "type": "call", "run_id": "r", "agent": "desk"}
EVENT |= {"depth": 0, "step": 1, "data": {}}

NEW_FIELD = {"added_later": {"anything": 1}}
LATER_CALLER = CALLER | NEW_FIELD | {"identity": "federated"}
LATER_RUN = RUN | NEW_FIELD
LATER_RUN |= {
    "status": "suspended",
    "reason": "quota",
    "caller": LATER_CALLER,
    "usage": RUN["usage"] | NEW_FIELD,
    "attachments": [FILE | NEW_FIELD | {"kind": "video"}],
    "calls": [CALL | NEW_FIELD | {"kind": "procedure", "outcome": "undone", "error": "too_late"}],
}
LATER_APPROVAL = APPROVAL | NEW_FIELD
LATER_APPROVAL |= {
    "status": "escalated",
    "requester": LATER_CALLER,
    "reasons": [REASON | NEW_FIELD | {"code": "anomaly"}],
    "votes": [VOTE | NEW_FIELD | {"decision": "abstain"}],
}


@pytest.fixture
def api():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.replies = [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def client(api):
    with Client(f"http://127.0.0.1:{api.server_port}", "token") as opened:
        yield opened


def test_a_run_keeps_the_values_that_this_release_does_not_know(api, client):
    api.replies += [(200, LATER_RUN)] * 4
    runs = client.start("desk", "Hi"), client.run("r"), client.wait("r", seconds=0)
    for run in (*runs, client.cancel("r")):
        [call], [file] = run.calls, run.attachments
        assert (run.status, run.reason, run.caller.identity) == ("suspended", "quota", "federated")
        assert (call.kind, call.outcome, call.error) == ("procedure", "undone", "too_late")
        assert file.kind == "video"


def test_an_approval_keeps_them_and_can_be_decided(api, client):
    api.replies += [(200, {"items": [LATER_APPROVAL]}), *[(200, LATER_APPROVAL)] * 2]
    [listed] = client.approvals()
    for approval in (listed, client.approval("a"), client.decide(listed, "approve")):
        assert (approval.status, approval.requester.identity) == ("escalated", "federated")
        assert (approval.reasons[0].code, approval.votes[0].decision) == ("anomaly", "abstain")


def test_a_new_kind_of_event_is_delivered_in_its_place(api, client):
    later = EVENT | NEW_FIELD | {"mode": "audio", "type": "speech"}
    api.replies.append((200, {"items": [later, EVENT], "next": None, "status": "suspended"}))
    events = [(event.mode, event.type) for event in client.events("r")]
    assert events == [("audio", "speech"), ("updates", "call")]


def test_a_new_problem_code_reaches_the_program(api, client):
    api.replies.append((409, {"code": "frozen", "detail": "It is frozen."} | NEW_FIELD))
    with pytest.raises(ApiError) as refused:
        client.run("r")
    assert (refused.value.status, refused.value.code) == (409, "frozen")


def test_waiting_through_a_new_status_pauses_between_requests(api, client, monkeypatch):
    pauses = []
    monkeypatch.setattr(ringi.client.time, "sleep", pauses.append)
    api.replies += [(200, RUN), (200, LATER_RUN), (200, LATER_RUN | {"ended_at": NOON})]
    assert client.wait("r").ended_at
    assert pauses == [0.5]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("kind", "body"), [(Run, LATER_RUN), (Approval, LATER_APPROVAL)])
def test_what_was_read_can_be_saved_and_read_again(kind, body):
    read = kind.model_validate(body)
    assert kind.model_validate_json(read.model_dump_json()) == read


def test_a_new_field_leaves_a_caller_equal_to_one_made_by_hand(api, client):
    api.replies.append((200, RUN | {"caller": CALLER | NEW_FIELD}))
    assert client.run("r").caller == Caller(tenant="acme", user="hanako")


def test_a_value_that_is_not_text_is_still_refused():
    with pytest.raises(ValidationError, match="status"):
        Run.model_validate(RUN | {"status": 3})


@pytest.mark.parametrize(
    ("kind", "body", "field"),
    [
        (Run, RUN, "status"),
        (CallView, CALL, "kind"),
        (CallView, CALL, "outcome"),
        (Attachment, FILE, "kind"),
        (Caller, CALLER, "identity"),
        (Approval, APPROVAL, "status"),
        (Reason, REASON, "code"),
        (VoteView, VOTE, "decision"),
        (Event, EVENT, "mode"),
    ],
)
def test_the_server_cannot_make_a_misspelt_value(kind, body, field):
    with pytest.raises(ValidationError) as refused:
        kind(**body | {field: "misspelt"})
    assert [(each["loc"], each["type"]) for each in refused.value.errors()] == [
        ((field,), "literal_error")
    ]


def test_the_gate_does_not_read_an_identity_that_it_does_not_know():
    with pytest.raises(ValidationError, match="identity"):
        Caller.model_validate(LATER_CALLER)


def test_the_client_loads_nothing_of_the_server_or_of_aws():
    program = "import sys, ringi.client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {name.split(".")[1] for name in loaded if name.startswith("ringi.")} == {
        "client",
        "wire",
    }
    assert not {"boto3", "botocore", "aws_lambda_powertools"} & set(loaded)
