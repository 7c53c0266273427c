"""From the API's header, through the bus, to an OTLP endpoint."""

from tests.harness import eventually
from tests.tracing.collector import PARENT, TRACE, TRACEPARENT


def test_an_ended_run_is_exported_with_the_secrets_headers(lab, collector):
    customer, body = lab.user("customer-1"), {"agent": "support", "prompt": "Where is ORD-100?"}
    started = customer.post("/v1/runs", json=body, headers={"Traceparent": TRACEPARENT})
    assert customer.finish(started.json())["status"] == "succeeded"
    spans = {span.name: span for span in eventually(lambda: collector.spans(TRACE))}
    assert spans["invoke_agent support"].parent_span_id.hex() == PARENT
    assert "execute_tool get_order_status" in spans
    assert collector.requests[-1][0]["x-api-key"] == "dummy"
