"""What a verification found."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ringi.operations.audit.seals import Scope
from ringi.wire.values import JsonObject

Kind = Literal[
    "edited",
    "removed",
    "reordered",
    "cut_off",
    "added",
    "never_sealed",
    "forged_seal",
    "moved_seal",
    "missing_seal",
    "broken_chain",
    "altered_export",
    "broken_route",
]


class Unverifiable(Exception):
    """The check could not be made at all. The message says why."""


class Line(NamedTuple):
    number: int
    value: JsonObject


@dataclass(frozen=True)
class Problem:
    line: int
    kind: Kind
    message: str
    trail: str | None = None
    event: str | None = None


@dataclass(frozen=True)
class EventRef:
    trail: str
    event: str


@dataclass
class Report:
    key_sha256: str
    deployment: str | None = None
    tenant: str | None = None
    scope: Scope | None = None
    exported_at: float | None = None
    trails: int = 0
    seals: int = 0
    # Events that match their seals, and those that retention has removed.
    events: int = 0
    expired: int = 0
    # Approval routes whose votes were all cast in turn.
    routes: int = 0
    unsealed: list[EventRef] = field(default_factory=list)
    # Sealed from the table after an outage, and so unprotected until then.
    sealed_late: list[EventRef] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
