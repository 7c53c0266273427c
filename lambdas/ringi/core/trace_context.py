"""A run's place in a distributed trace, in the terms of W3C Trace Context. Pure."""

import re

from ringi.core.settings import Options
from ringi.core.values import digest
from ringi.wire.values import Value

_TRACEPARENT = (
    r"(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-([0-9a-f]{2})(?:-.*)?"
)


class TraceContext(Value):
    trace_id: str
    # The caller's span. None if the trace begins with the run.
    parent_id: str | None
    sampled: bool
    # Ringi exports spans of its own, so that a tool's spans can be their children.
    exported: bool

    def traceparent_for(self, call_id: str) -> str:
        parent = span_id_of("call", call_id) if self.exported else self.parent_id
        return f"00-{self.trace_id}-{parent}-{self.sampled:02d}"


def valid_traceparent(given: object) -> str | None:
    """The standard says to ignore one that is malformed, so that it cannot fail a request."""
    found = re.fullmatch(_TRACEPARENT, given.strip()) if isinstance(given, str) else None
    return "-".join(("00", *found.groups())) if found else None


def trace_of(root_id: str, traceparent: str | None, options: Options) -> TraceContext | None:
    exported = options.otlp_endpoint is not None
    if traceparent:
        _, trace_id, parent_id, flags = traceparent.split("-")
        sampled = bool(int(flags, 16) & 1)
        return TraceContext(
            trace_id=trace_id, parent_id=parent_id, sampled=sampled, exported=exported
        )
    own = TraceContext(trace_id=root_id, parent_id=None, sampled=True, exported=True)
    return own if exported else None


def span_id_of(kind: str, name: str) -> str:
    """Derived, so that a tool knows its span before the export, and a repeat has the same ids."""
    return digest(["span", kind, name])[:16]
