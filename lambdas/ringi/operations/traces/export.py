"""Send an ended run's spans, and those of the runs below it, to an OTLP endpoint."""

from collections.abc import Mapping

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace.export import SpanExportResult
from pydantic import TypeAdapter

from ringi.core import telemetry
from ringi.core.aws import client
from ringi.core.errors import TryAgain
from ringi.core.services import Services
from ringi.core.spans import read_spans
from ringi.core.trace_context import trace_of
from ringi.gate.runs.tree import read_below
from ringi.loop.agent_run import agent_run_key
from ringi.operations.traces.otel_spans import Converter

SECONDS = 20
_PATH = "/v1/traces"


def export_run(deployment: Services, tenant: str, run_id: str) -> None:
    """Raises if the endpoint does not take them, so that Lambda tries again."""
    store, options = deployment.store, deployment.options
    run = store.get(agent_run_key(tenant, run_id))
    trace = trace_of(run.root_id, run.traceparent, options) if run else None
    if not (run and trace and trace.sampled and options.otlp_endpoint):
        return
    converter = Converter(trace, Resource({"service.name": deployment.wiring.name_prefix}))
    spans = [
        span
        for each in (run, *read_below(store, run))
        for span in converter.spans_of(each, read_spans(store, tenant, each.id))
    ]
    address = options.otlp_endpoint.rstrip("/").removesuffix(_PATH) + _PATH
    # A missing or malformed secret raises, and that must count as a failure too.
    failed = True
    try:
        headers = dict(_headers(options.otlp_headers_secret))
        exporter = OTLPSpanExporter(address, headers=headers, timeout=SECONDS)
        failed = exporter.export(spans) is not SpanExportResult.SUCCESS
    finally:
        telemetry.measure("Spans were offered", {"SpanExportFailures": int(failed)})
    if failed:
        raise TryAgain("The OTLP endpoint did not take the spans")


def _headers(secret: str | None) -> Mapping[str, str]:
    if not secret:
        return {}
    stored = client("secretsmanager").get_secret_value(SecretId=secret)["SecretString"]
    return TypeAdapter(dict[str, str]).validate_json(stored)
