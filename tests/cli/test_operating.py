import re
from xml.etree import ElementTree

import pytest

from ringi_cli.local.model import call, say
from ringi_cli.views import chart
from tests.harness import eventually


@pytest.fixture
def in_doubt(world, request):
    """A run whose effect is in doubt, and that effect's key."""
    parcel = f"小包/{request.node.name[:30]}"
    prompt = world.scripted(call("ShipParcel", parcel=parcel), say("Unknown."))
    run = world.user("customer-1").ask(prompt, "courier")
    assert run["calls"][0]["outcome"] == "in_doubt"
    return run, run["calls"][0]["key"]


def test_an_operator_settles_a_doubt_then_opens_the_next_version(ringi, in_doubt):
    _, key = in_doubt
    assert key in ringi("effects", "list", "--state", "in_doubt").out
    assert "operators" in ringi("effects", "show", key, "--as", "approver-1").error()
    resolve = ("effects", "resolve", key, "--reason", "Seen at the depot")
    assert "either" in ringi(*resolve).error()
    assert "--result" in ringi(*resolve, "--happened").error()
    assert "tracking" in ringi(*resolve, "--happened", "--result", "{}").error()
    assert "attempted again" in ringi(*resolve, "--did-not-happen", "--fence", 99).error()

    settled = ringi(*resolve, "--happened", "--result", "-", stdin=b'{"tracking": "T-1"}')
    assert re.search(r"(?s)State +done.*by operator.*T-1", settled.out)
    assert "already settled as done by operator-1" in ringi(*resolve, "--did-not-happen").error()
    correct = ("effects", "correct", key, "--reason", "Misread")
    assert "blank" in ringi(*correct, "--happened", "--result", '{"tracking": ""}').error()
    corrected = ringi(*correct, "--happened", "--result", '{"tracking": "T-7"}')
    assert re.search(r"(?s)Corrected.*Misread.*T-7", corrected.out)
    assert "Needs a second operator" in eventually(lambda: ringi(*correct, "--did-not-happen").out)
    assert key in ringi("effects", "list", "--questioned").out
    upheld = ringi("effects", "uphold", key, "--reason", "It did", "--json").json()
    found = ringi(
        "effects", "list", "--idempotency-key", upheld["idempotency_key"], "--json"
    ).json()
    assert [(each["key"], each["needs_operator"]) for each in found["items"]] == [(key, False)]
    opened = ringi("effects", "next-version", key, "--reason", "A second parcel", "--json")
    assert opened.json() == {"key": key.removesuffix("1") + "2"}


def test_an_operator_says_that_an_effect_did_not_happen(ringi, in_doubt):
    resolve = ("effects", "resolve", in_doubt[1], "--did-not-happen", "--reason", "Not there")
    eventually(lambda: ringi(*resolve).code == 0)
    assert ringi("effects", "show", in_doubt[1], "--json").json()["state"] == "failed"


def test_a_trace_names_the_failing_boundary_and_draws_its_chart(ringi, in_doubt, tmp_path):
    run, _ = in_doubt
    verdict = "Failing boundary: the downstream API of ShipParcel"
    ran = ringi("trace", run["id"], "--chart", tmp_path / "trace.PNG")
    rows = [row.split() for row in ran.out.splitlines()[1:4]]
    assert [row[:2] for row in rows] == [["1", "model"], ["2", "tool"], ["3", "model"]]
    assert max(row[-1].count("█") for row in rows) == 20
    assert verdict in ran.out
    assert (tmp_path / "trace.PNG").read_bytes().startswith(b"\x89PNG")

    trace = ringi("trace", run["id"], "--json", "--chart", tmp_path / "trace.svg").json()
    assert ElementTree.parse(tmp_path / "trace.svg").getroot().tag.endswith("svg")
    figure = chart.draw(run["id"], trace)
    bars = figure.axes[0].patches
    assert [bar.get_width() for bar in bars] == [span["latency_ms"] for span in trace["items"]]
    assert bars[0].get_facecolor() == bars[2].get_facecolor() != bars[1].get_facecolor()
    assert verdict in figure.get_suptitle()

    assert ".png or .svg" in ringi("trace", run["id"], "--chart", "trace.gif").error()
    assert "absent" in ringi("trace", run["id"], "--chart", tmp_path / "absent" / "a.svg").error()


def test_an_error_code_stays_text_in_a_chart(tmp_path):
    span = {"depth": 0, "step": 1, "attempt": 1, "type": "tool", "target": "ship", "latency_ms": 0}
    span |= {"status": "denied", "boundary": "plan", "error": "$\\bad{$返\x1b"}
    chart.draw("run", {"items": [span], "verdict": span}).savefig(tmp_path / "chart.svg")
    assert r"$\bad{$\u8fd4\u001b" in (tmp_path / "chart.svg").read_text()


def test_an_operator_pauses_and_resumes_an_agent_and_a_tool(world, ringi):
    assert ringi("agents", "pause", "courier", "--reason", "Strike").code == 0
    assert ringi("agents", "pause", "--tool", "ShipParcel", "--reason", "Strike").code == 0
    listed = ringi("agents", "list").out
    refused = ringi("ask", "--agent", "courier", "hello")
    assert "is active" in ringi("agents", "resume", "courier").out
    assert not ringi("agents", "resume", "ShipParcel", "--tool", "--json").json()["paused"]
    assert "courier is paused" in listed and re.search(r"ShipParcel .* paused", listed)
    assert refused.code == 1 and "paused" in refused.err
    assert "paused" not in ringi("agents", "list").out
