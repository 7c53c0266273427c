"""What limits ask of DynamoDB, and what happens when it does not answer."""

import pytest

from benchmarks.round_trips import measure
from benchmarks.round_trips_lab.tap import Response
from ringi_cli.local.model import call
from tests.harness import eventually, on_stack
from tests.limits.helpers import DONE, new_tag, relaying
from tests.support.reading import history_of, model_requests

pytestmark = on_stack

# An error that the SDK does not retry, which keeps the test short.
NO_TABLE = Response(400, [], b'{"__type": "ResourceNotFoundException"}')


def outage(key):
    return lambda request, forward: NO_TABLE if key in request.body else forward()


def test_limits_add_no_state_and_stay_within_their_round_trips(lab):
    def cost(agent):
        prompt = lab.scripted(call("look_up", tag=new_tag()), DONE)
        return measure(lab.local, lab.tap, agent, prompt)

    plain, limited = cost("plain"), cost("metered")
    # The sealer's and the notifier's requests depend on how the stream happens to be batched.
    for part, most in (("First model step", 5), ("Read", 4), ("Last model step", 4)):
        assert len(limited.requests[part]) <= most, part
    assert limited.transitions == plain.transitions == 6


def test_no_run_starts_while_its_rate_cannot_be_read(lab):
    body = {"agent": "metered", "prompt": lab.scripted(DONE)}
    with relaying(lab, outage("#starts#metered")):
        response = lab.user("customer-1").post("/v1/runs", json=body)
    assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
    assert model_requests(lab, body["prompt"]) == []


@pytest.mark.parametrize(
    ("key", "agent", "tool"),
    [
        ("#spend#metered", "metered", None),
        ("#rate#metered", "metered", "look_up"),
        ("#amount#caller#operator-1", "careful", "pay"),
    ],
)
def test_a_call_does_not_go_ahead_while_its_limit_cannot_be_reached(lab, key, agent, tool):
    user, tag = lab.user("operator-1"), new_tag()
    prompt = lab.scripted(*([call(tool, tag=tag)] if tool else []), DONE)
    before = len(lab.tap.requests)
    with relaying(lab, outage(key)):
        run = user.start(prompt, agent)
        eventually(lambda: sum(key in request.body for request in lab.tap.requests[before:]) > 1)
        assert (len(model_requests(lab, prompt)), lab.downstream.seen(tag)) == (bool(tool), [])
        assert user.read(f"/v1/runs/{run['id']}")["status"] == "running"
        user.post(f"/v1/runs/{run['id']}/cancel").raise_for_status()
    eventually(lambda: history_of(lab, run["execution_arn"])[-1]["type"] == "ExecutionSucceeded")
    assert lab.downstream.seen(tag) == []
