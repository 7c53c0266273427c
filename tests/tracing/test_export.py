import json

import boto3
import pytest
from pydantic import ValidationError

from ringi import DefinitionError, Toolbox
from ringi.core import telemetry
from ringi.core.errors import TryAgain
from ringi.core.spans import read_spans
from ringi.testing.sandbox import CUSTOMER
from tests.mcp_endpoint.clients import Agent as McpClient
from tests.mcp_endpoint.clients import framed
from tests.tracing.collector import PARENT, TRACE, TRACEPARENT, Collector, attributes
from tests.tracing.desk import SCRIPT, SECRET, export, make_desk


@pytest.fixture
def collector():
    with Collector() as server:
        yield server


@pytest.fixture
def ask(sandbox, collector):
    def asked(traceparent, **settings):
        desk, given = make_desk()
        box = sandbox(desk, **{"otlp_endpoint": collector.url} | settings)
        run = box.ask(SECRET, SCRIPT, traceparent=traceparent, session_id=SECRET)
        assert run.status == "succeeded"
        return box, run, given

    return asked


def test_a_run_and_its_delegate_continue_the_callers_trace_and_hold_no_text(ask, collector):
    box, run, given = ask(TRACEPARENT)
    export(box, run)
    spans = collector.spans()
    assert {span.trace_id.hex() for span in spans} == {TRACE}
    names = {span.span_id.hex(): span.name for span in spans} | {PARENT: "caller"}
    assert len(names) == len(spans) + 1
    model = f"chat {box._options.model_id}"
    assert {(names[span.parent_span_id.hex()], span.name) for span in spans} >= {
        ("caller", "invoke_agent desk"),
        ("invoke_agent desk", model),
        ("invoke_agent desk", "execute_tool look"),
        ("invoke_agent desk", "invoke_agent payer"),
        ("invoke_agent payer", model),
        ("invoke_agent payer", "execute_tool pay"),
    }
    for tool in ("look", "pay"):
        version, trace, parent, flags = given[tool].split("-")
        assert (version, trace, names[parent], flags) == ("00", TRACE, f"execute_tool {tool}", "01")
    (failed,) = (span for span in spans if span.status.code == span.status.STATUS_CODE_ERROR)
    assert attributes(failed).items() >= {
        ("error.type", "no_such_order"),
        ("ringi.boundary", "tool"),
    }
    chat = next(span for span in spans if span.name == model)
    assert attributes(chat)["gen_ai.provider.name"] == "aws.bedrock"
    assert all(0 < span.start_time_unix_nano <= span.end_time_unix_nano for span in spans)
    ((_, body),) = collector.requests
    assert SECRET.encode() not in body
    assert run.caller.user.encode() not in body


def test_all_attempts_at_a_call_are_one_span(ask, collector):
    box, run, _ = ask(None)
    first = read_spans(box._store, run.caller.tenant, run.id)[0]
    throttled = first.but(attempt=0, status="error", error="throttled", revision=0)
    box._store.commit([throttled.but(started_at=first.started_at - 5)])
    export(box, run)
    (retried,) = (span for span in collector.spans() if span.events)
    assert attributes(retried.events[0])["error.type"] == "throttled"
    assert "error.type" not in attributes(retried)
    assert retried.end_time_unix_nano - retried.start_time_unix_nano > 4.9e9


@pytest.mark.parametrize(
    "header",
    [
        None,
        "",
        "junk",
        TRACEPARENT.upper(),
        f"00-{'0' * 32}-{PARENT}-01",
        f"ff-{TRACE}-{PARENT}-01",
    ],
)
def test_without_a_valid_header_the_trace_is_named_after_the_run(ask, collector, header):
    box, run, given = ask(header)
    export(box, run)
    assert {span.trace_id.hex() for span in collector.spans()} == {run.id}
    assert given["pay"].startswith(f"00-{run.id}-")


def test_a_trace_that_is_not_sampled_is_not_exported(ask, collector):
    box, run, given = ask(f"00-{TRACE}-{PARENT}-00")
    export(box, run)
    assert (collector.requests, given["look"][-3:]) == ([], "-00")


@pytest.mark.parametrize("header", [TRACEPARENT, None])
def test_with_no_export_a_tool_gets_what_the_caller_gave(ask, header):
    _, _, given = ask(header, otlp_endpoint=None)
    assert given == {"look": header or "", "pay": header or ""}


def test_a_refusal_raises_so_that_the_export_is_tried_again_with_the_same_ids(ask, collector):
    box, run, _ = ask(None, otlp_endpoint=f"{collector.url}/v1/traces/")
    collector.status = 401
    with pytest.raises(TryAgain):
        export(box, run)
    collector.status = 200
    export(box, run)
    assert collector.requests[0][1] == collector.requests[1][1]


def test_a_malformed_secret_counts_as_a_failure(ask, monkeypatch):
    box, run, _ = ask(None, otlp_headers_secret="ringi/otlp")
    boto3.client("secretsmanager").create_secret(Name="ringi/otlp", SecretString="key=value")
    measured = []
    monkeypatch.setattr(telemetry, "measure", lambda message, values: measured.append(values))
    with pytest.raises(ValidationError):
        export(box, run)
    assert measured == [{"SpanExportFailures": 1}]


@pytest.mark.parametrize("in_meta", [True, False])
def test_an_mcp_call_continues_its_clients_trace(sandbox, collector, in_meta):
    desk, given = make_desk()
    box = sandbox(Toolbox(name="shop", tools=desk.tools), otlp_endpoint=collector.url)
    agent = McpClient(box, CUSTOMER, toolbox="shop")
    headers, body = framed("tools/call", {"name": "look", "arguments": {"words": "x"}})
    body = json.loads(body)
    (body["params"]["_meta"] if in_meta else headers)["traceparent"] = TRACEPARENT
    agent.send(headers, json.dumps(body))
    assert given["look"].startswith(f"00-{TRACE}-")


@pytest.mark.parametrize(
    "settings",
    [{"otlp_endpoint": "http://otlp.example"}, {"otlp_headers_secret": "ringi/otlp"}],
)
def test_an_unsafe_or_useless_setting_is_refused(sandbox, settings):
    with pytest.raises(DefinitionError, match="otlp_"):
        sandbox(make_desk()[0], **settings)
