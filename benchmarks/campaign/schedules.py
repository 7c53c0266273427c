"""A schedule: what is under test, and the faults that it meets. Its text form replays it."""

import re
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from benchmarks.campaign.lab import terms
from benchmarks.campaign.lab.terms import Guard, Kind, Shape

# Stands for whichever write or foreign call is a step's nth.
ANY_CALL = "any"
BATCH = "api:decisions"
_READS = ("Get", "BatchGet", "Query", "Scan", "Describe", "List", "AdminGet", "AdminList")
_FAULT = re.compile(r"(\w+)(?:@([\w:-]+)/([\w:,]+)/([1-9]\d*))?")


@dataclass(frozen=True)
class Subject:
    name: str
    title: str
    tool: str
    provider_honours_key: bool = False
    has_ledger: bool = False
    delegates: bool = False
    shape: Shape | None = None
    order: str = "ORD-1"
    # Neither the model nor the customer asks a second time.
    is_called_once: bool = False
    # How the customer's own client calls the toolbox. Without it, the customer asks an agent.
    called_over: Literal["http", "mcp"] | None = None
    # How the approvers of a route decide. Without it, one approver is enough.
    route: Literal["in_person", "deputy", "batch"] | None = None
    is_procedure: bool = False
    # At the end of the story, the customer asks for a second payment on purpose.
    is_repeatable: bool = False

    @property
    def agent_suffix(self) -> str:
        """Follows `patient` or `hasty` in the name of the agent that the customer asks."""
        suffixes = {"_lead": self.delegates, "_route": self.route, "_procedure": self.is_procedure}
        return next((suffix for suffix, applies in suffixes.items() if applies), "")

    @property
    def invariants(self) -> tuple[str, ...]:
        """What it is judged on."""
        if self.is_procedure:
            return "once", "order", "all or nothing", "ledger", "approval", "ends", "told"
        if self.is_repeatable:
            return "one payment", "repeats", "ledger", "approval", "ends", "told"
        if self.route:
            return "one payment", "ledger", "approval", "route", "ends", "told"
        if self.has_ledger:
            return "one payment", "ledger", "approval", "ends", "told", "privacy", "one intent"
        if self.called_over:
            return "one payment", "approval", "ends", "told", "one intent"
        return ("one payment", "ends", "told") if self.is_called_once else ("one payment", "ends")


# The provider of `lookup` pays every request, and can be asked what it paid. That of `keyed` pays
# once for each key that it remembers. That of `plain` pays every request, and cannot be asked.
RINGI = (
    Subject("lookup", "Ringi, provider with a lookup", "refund_lookup", has_ledger=True),
    Subject("keyed", "Ringi, provider honours the key", "refund_keyed", True, has_ledger=True),
    Subject("plain", "Ringi, provider with neither", "refund_plain", has_ledger=True),
)
# The parent's model asks a second child when the first fails, or when it is told to ask again.
CHILD = Subject("child", "Ringi, inside a child", "refund_lookup", has_ledger=True, delegates=True)
REPEATABLE = Subject(
    "repeatable",
    "Ringi, repeatable effect",
    "refund_repeatable",
    has_ledger=True,
    is_repeatable=True,
)
# They declare an effect, and have the provider of `plain`. See lab/careless.py.
CARELESS = {
    shape: Subject(
        shape.value, "Ringi, careless tool", "refund_careless", has_ledger=True, shape=shape
    )
    for shape in Shape
}
PERSONAL = Subject(
    "personal",
    "Ringi, personal entity",
    "refund_lookup",
    has_ledger=True,
    order="hanako-sato@example.com",
)
# With no key, Ringi promises only to start it at most once for each call. So its story has one.
UNDECLARED = Subject("undeclared", "Ringi, no effect", "refund_undeclared", is_called_once=True)
_IN_A_TOOLBOX = "Ringi, through a toolbox"
# The client sends no idempotency key, and sends the identical call again after a 5xx or a JSON-RPC
# error. `mcp-send` has no ledger entry, and the provider counts each of its vouchers as a payment.
TOOLBOXES = (
    Subject("toolbox", _IN_A_TOOLBOX, "refund_plain", has_ledger=True, called_over="http"),
    Subject("mcp", _IN_A_TOOLBOX, "refund_plain", has_ledger=True, called_over="mcp"),
    Subject("mcp-send", "Ringi, a send", "send_voucher", is_called_once=True, called_over="mcp"),
)
_ROUTE = Subject(
    "route", "Ringi, behind a route", "refund_lookup", has_ledger=True, route="in_person"
)
# A manager decides, or their deputy, and then someone from finance. See route_story.py.
ROUTES = (
    _ROUTE,
    replace(_ROUTE, name="route-deputy", route="deputy"),
    replace(_ROUTE, name="route-batch", route="batch"),
)
_PROCEDURE = Subject(
    "procedure",
    "Ringi, a procedure",
    "fulfil_order",
    has_ledger=True,
    is_called_once=True,
    is_procedure=True,
)
# In `procedure-undo`, the third step refuses the order, so the first two are undone.
PROCEDURES = (_PROCEDURE, replace(_PROCEDURE, name="procedure-undo", order=terms.UNDELIVERABLE))
CONTROLS = (
    Subject("bare", "No ledger", "refund_bare"),
    Subject("bare-keyed", "No ledger, provider honours the key", "refund_bare", True),
    Subject("powertools", "Powertools", "refund_powertools"),
    Subject("powertools-keyed", "Powertools, provider honours the key", "refund_powertools", True),
)
SUBJECTS = {
    subject.name: subject
    for subject in (
        *(*RINGI, CHILD, REPEATABLE, *CARELESS.values(), PERSONAL, UNDECLARED),
        *(*TOOLBOXES, *ROUTES, *PROCEDURES, *CONTROLS),
    )
}


@dataclass(frozen=True)
class Point:
    """The nth time, within a schedule, that a step makes a call."""

    step: str
    call: str
    nth: int = 1

    def __str__(self) -> str:
        return f"{self.step}/{self.call}/{self.nth}"

    @property
    def reads(self) -> bool:
        return self.call.startswith(_READS)

    @property
    def is_certain(self) -> bool:
        """False where time or other tenants decide whether a run reaches it."""
        on_the_path = self.step.partition(":")[0] in ("api", "mcp", "converse", "gate", "tool")
        # A batch makes its calls on threads, but makes the same writes each time.
        in_a_batch = self.step == BATCH and not self.reads
        return in_a_batch or (on_the_path and not self.call.endswith(terms.BY_CHANCE))

    def admits(self, kind: Kind) -> bool:
        # Dying at a read is dying after the write before it.
        if self.reads:
            return kind == Kind.THROTTLED
        if kind == Kind.CONFLICT:
            return "Item" in self.call
        if kind in terms.LATE_WRITES:
            return "Item" in self.call or self.call in terms.EXECUTION_CALLS
        if kind in terms.AWS_FAULTS:
            return self.call not in terms.PROVIDER_CALLS
        if kind in (Kind.ERRORS, Kind.HANGS):
            return self.call in terms.PROVIDER_CALLS
        if kind == Kind.REFUSES:
            return self.call in (terms.PAY, terms.NOTIFY)
        return kind in terms.CRASHES + terms.MEANWHILE + terms.REDEPLOYS or self.call == terms.PAY


@dataclass(frozen=True)
class Fault:
    kind: Kind
    point: Point | None = None

    def __str__(self) -> str:
        return f"{self.kind}@{self.point}" if self.point else self.kind

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _FAULT.fullmatch(text)
        if not match or match[1] not in list(Kind):
            raise ValueError(f"{text!r} is no fault. Write kind or kind@step/call/n.")
        kind = Kind(match[1])
        if (kind in terms.HABITS) == bool(match[2]):
            raise ValueError(f"{kind} {'takes no' if match[2] else 'needs a'} point.")
        return cls(kind, Point(match[2], match[3], int(match[4])) if match[2] else None)


@dataclass(frozen=True)
class Schedule:
    subject: Subject
    faults: tuple[Fault, ...] = ()
    without: Guard | None = None
    seed: int | None = field(default=None, compare=False)

    def __str__(self) -> str:
        without = [f"without:{self.without}"] if self.without else []
        return " ".join([self.subject.name, *map(str, self.faults), *without])

    def has(self, *kinds: Kind) -> bool:
        return any(fault.kind in kinds for fault in self.faults)

    @classmethod
    def parse(cls, text: str) -> Self:
        name, *words = text.split() or [""]
        if name not in SUBJECTS:
            raise ValueError(f"A schedule begins with one of: {', '.join(SUBJECTS)}.")
        without = None
        if words and words[-1].startswith("without:"):
            if (guard := words.pop().removeprefix("without:")) not in list(Guard):
                raise ValueError(f"There is no guard {guard!r}. Try: {', '.join(Guard)}.")
            without = Guard(guard)
        return cls(SUBJECTS[name], tuple(map(Fault.parse, words)), without)
