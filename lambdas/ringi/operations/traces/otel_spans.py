"""A run's spans under OpenTelemetry's GenAI conventions. They hold ids, codes and numbers. Pure."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, SpanKind, Status, StatusCode, TraceFlags

from ringi.core.spans import Span
from ringi.core.trace_context import TraceContext, span_id_of
from ringi.loop.agent_run import AgentRun

_Attributes = Mapping[str, str | int | None]
_PROVIDER = {"gen_ai.provider.name": "aws.bedrock"}


@dataclass(frozen=True)
class Converter:
    trace: TraceContext
    resource: Resource

    def spans_of(self, run: AgentRun, stored: Sequence[Span]) -> Iterator[ReadableSpan]:
        """One for the run, and one for each of its calls, which covers all attempts at it."""
        yield self._of_run(run)
        calls: dict[tuple[int, int | None], list[Span]] = defaultdict(list)
        for span in stored:
            calls[span.step, span.index].append(span)
        yield from (self._of_call(run, attempts) for attempts in calls.values())

    def _of_run(self, run: AgentRun) -> ReadableSpan:
        above = span_id_of("run", run.ancestors[-1].id) if run.ancestors else self.trace.parent_id
        attributes: _Attributes = {"ringi.run.status": run.status, "ringi.toolbox": run.agent}
        name = f"call_toolbox {run.agent}"
        if run.has_model:
            name = f"invoke_agent {run.agent}"
            attributes = _PROVIDER | {
                "gen_ai.operation.name": "invoke_agent",
                "gen_ai.agent.name": run.agent,
                "ringi.run.status": run.status,
            }
        return self._span(
            run,
            name,
            (span_id_of("run", run.id), above),
            (run.created_at, run.ended_at or run.created_at),
            attributes,
            error=run.reason if run.status in ("failed", "stopped") else None,
        )

    def _of_call(self, run: AgentRun, attempts: Sequence[Span]) -> ReadableSpan:
        first, last = attempts[0], attempts[-1]
        call_id, is_model = f"{run.id}-{last.step}-{last.index}", last.type == "model"
        operation = "chat" if is_model else "execute_tool"
        own: _Attributes = {"gen_ai.tool.name": last.target, "gen_ai.tool.call.id": call_id}
        if is_model:
            own = _PROVIDER | {
                "gen_ai.request.model": last.target,
                "gen_ai.usage.input_tokens": sum(each.input_tokens for each in attempts),
                "gen_ai.usage.output_tokens": sum(each.output_tokens for each in attempts),
            }
        return self._span(
            run,
            f"{operation} {last.target}",
            (span_id_of("call", call_id), span_id_of("run", run.id)),
            (first.started_at, _end_of(last)),
            {"gen_ai.operation.name": operation, **own, "ringi.boundary": last.boundary},
            error=None if last.status == "ok" else last.error or last.status,
            kind=SpanKind.CLIENT if is_model else SpanKind.INTERNAL,
            events=[_retried(each) for each in attempts[:-1]],
        )

    def _span(
        self,
        run: AgentRun,
        name: str,
        ids: tuple[str, str | None],
        times: tuple[float, float],
        attributes: _Attributes,
        *,
        error: str | None,
        kind: SpanKind = SpanKind.INTERNAL,
        events: Sequence[Event] = (),
    ) -> ReadableSpan:
        own, parent = ids
        every = {
            **attributes,
            "error.type": error,
            "ringi.run.id": run.id,
            "ringi.tenant": run.tenant,
        }
        return ReadableSpan(
            name=name,
            context=self._context(own),
            parent=self._context(parent) if parent else None,
            resource=self.resource,
            attributes={key: value for key, value in every.items() if value is not None},
            events=events,
            kind=kind,
            status=Status(StatusCode.ERROR if error else StatusCode.UNSET),
            start_time=_nanoseconds(times[0]),
            end_time=_nanoseconds(times[1]),
            instrumentation_scope=InstrumentationScope("ringi"),
        )

    def _context(self, span_id: str) -> SpanContext:
        return SpanContext(
            trace_id=int(self.trace.trace_id, 16),
            span_id=int(span_id, 16),
            is_remote=span_id == self.trace.parent_id,
            trace_flags=TraceFlags(TraceFlags.SAMPLED),
        )


def _retried(attempt: Span) -> Event:
    said: dict[str, str | int] = {
        "ringi.attempt": attempt.attempt,
        "error.type": attempt.error or attempt.status,
    }
    return Event("ringi.retry", said, _nanoseconds(_end_of(attempt)))


def _end_of(span: Span) -> float:
    return span.started_at + span.latency_ms / 1000


def _nanoseconds(seconds: float) -> int:
    return round(seconds * 1e6) * 1000
