"""The small worlds, their bounds, and the guards that each must miss when they are taken out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from tests.explore import people
from tests.explore.people import asks, calls, decides, vendor
from tests.simulation import delegation
from tests.simulation.agents import AGENTS, APPROVAL_SECONDS
from tests.simulation.bank import KEY_REMEMBERED_FOR, LANDS_WITHIN
from tests.simulation.redeploys import RELEASES, Pipeline
from tests.simulation.routes.office import Office
from tests.simulation.routes.oracle import MANAGER
from tests.simulation.schedules import SKEW
from tests.simulation.work.agents import AGAIN
from tests.simulation.work.scenes import steps, write
from tests.simulation.work.workshop import Workshop
from tests.simulation.world import World

# Past a lease, past the time in which a request can land, and past the reconciler's patience.
A_MINUTE = 61


@dataclass(frozen=True, kw_only=True)
class SmallWorld:
    about: str
    # Makes the world of the simulation that supplies the agent, the bank and the oracle.
    simulated: Callable
    # These act first, one after another and with no faults. The search starts where they leave off.
    prologue: tuple = ()
    people: tuple
    # The clock makes these jumps, in seconds. The reconciler runs once after each.
    jumps: tuple = ()
    faults: int
    # Adds two costly kinds of fault: time passes while functions are running, and a function runs
    # on beside its own retry.
    overlaps: bool = False
    # Each adds a kind of fault. See `delays.py`.
    index_lags: bool = False
    late_commits: bool = False
    # A tool whose every request the bank turns down.
    always_refused: str | None = None
    guards: tuple = ()


def _paying(settled_by):
    return partial(World, AGENTS[settled_by])


def _with_skew():
    """Adds a kind of fault: a function's clock is fast by this much."""
    world = World(AGENTS["lookup"])
    world.scheduler.skew = SKEW
    return world


class _Redeployed(Pipeline):
    """Which release is deployed is a part of the state, and each function notes it as it begins."""

    def __init__(self, *changes):
        self.releases = [RELEASES["lookup"][name] for name in ("the usual", *changes)]
        super().__init__(self.releases[0])

    def running_release(self):
        return self.releases[self.scheduler.current.release]


_RESERVE, _TWO_STEPS = write("reserve"), steps("reserve", "charge")
_APPROVERS = (decides("approver-1", of="ann"), decides("approver-2", of="bob"))

_ONE_KEY = SmallWorld(
    about="Two callers wait for the same payment, and each has an approver",
    simulated=_paying("lookup"),
    prologue=(calls("ann"), calls("bob")),
    people=_APPROVERS,
    jumps=(A_MINUTE,),
    faults=2,
    guards=("quiet-time", "wake"),
)
_PROCEDURE = SmallWorld(
    about="A procedure reserves, has its charge refused, and must undo",
    simulated=partial(Workshop, "lookup"),
    always_refused="charge",
    prologue=(asks("ann", _TWO_STEPS),),
    people=(decides("approver-1"),),
    jumps=(A_MINUTE,),
    faults=2,
    guards=("undoing", "hand-over"),
)
_LATE = SmallWorld(
    about="A vendor accepts a write and decides either way, and two webhooks race a lookup",
    simulated=partial(Workshop, "webhook and lookup"),
    prologue=(asks("ann", _RESERVE),),
    people=(decides("approver-1"), vendor(0, True, "idempotency_key"), vendor(0, False)),
    jumps=(A_MINUTE,),
    faults=2,
    guards=("stays-accepted",),
)


def _with_overlaps(world):
    return replace(world, faults=1, overlaps=True, guards=())


def _one_payment(about, **rest):
    usual = {"simulated": _paying("lookup"), "people": (decides("approver-1"),)}
    return SmallWorld(about=about, prologue=(calls("ann"),), **usual | rest)


def _route(about, *voters, amount=1000, first=(), **rest):
    prologue = (calls("customer", amount), *first)
    return SmallWorld(about=about, simulated=Office, prologue=prologue, people=voters, **rest)


WORLDS = {
    "one-key": _ONE_KEY,
    "procedure": _PROCEDURE,
    "late-settlement": _LATE,
    "one-key-overlaps": _with_overlaps(_ONE_KEY),
    "procedure-overlaps": _with_overlaps(_PROCEDURE),
    "late-overlaps": _with_overlaps(_LATE),
    "arrivals": replace(
        _ONE_KEY,
        about="As one-key, but from the first request on, and with different amounts",
        prologue=(),
        people=(calls("ann"), calls("bob", 2000), *_APPROVERS),
        faults=1,
        guards=(),
    ),
    "retries": SmallWorld(
        about="One payment, at a bank that recognises a retry but then forgets its key",
        simulated=_paying("retry"),
        prologue=(calls("ann"),),
        people=(decides("approver-1"),),
        jumps=(A_MINUTE, KEY_REMEMBERED_FOR),
        faults=1,
        overlaps=True,
        guards=("fence", "key-memory"),
    ),
    "no-lookup": replace(
        _PROCEDURE,
        about="Both steps of the procedure can succeed, but only an operator can settle doubt",
        simulated=partial(Workshop, "operator"),
        always_refused=None,
        faults=1,
        guards=("halting",),
    ),
    "cancel": SmallWorld(
        about="A run is cancelled and its order changes, while an approver decides",
        simulated=_paying("lookup"),
        prologue=(calls("ann"),),
        people=(decides("approver-1"), people.cancels(), people.changes_the_order()),
        faults=1,
        overlaps=True,
        guards=("live-run", "last-wake", "grant-digest"),
    ),
    "votes": SmallWorld(
        about="A payment needs two approvers. One approves, one edits and one rejects",
        simulated=_paying("lookup"),
        prologue=(calls("ann", 4000),),
        people=(
            decides("approver-1"),
            decides("approver-2", "edit", amount=5000),
            decides("approver-3", "reject"),
        ),
        faults=1,
        overlaps=True,
        guards=("decision-digest",),
    ),
    "sent-twice": SmallWorld(
        about="A client sends one call twice",
        simulated=_paying("lookup"),
        people=(calls("ann"), calls("ann", name="ann again")),
        faults=1,
        overlaps=True,
        guards=("attaching",),
    ),
    "wind-down": replace(
        _PROCEDURE,
        about="Both steps of the procedure can succeed, and it is cancelled at any moment",
        always_refused=None,
        people=(decides("approver-1"), people.cancels()),
        jumps=(),
        faults=0,
        guards=(),
    ),
    "lost": replace(
        _PROCEDURE,
        about="The procedure's execution is reported lost, while its functions run on",
        always_refused=None,
        people=(decides("approver-1"), people.reports_the_execution_lost()),
        jumps=(),
        faults=0,
        guards=("open-share",),
    ),
    "repeatable": SmallWorld(
        about="The model asks twice in one run for an effect that may be repeated",
        simulated=_paying("repeatable"),
        prologue=(asks("ann", *[(people.ORDER, 1000)] * 2),),
        people=(decides("approver-1"), decides("approver-2")),
        faults=1,
        overlaps=True,
        guards=("once-in-a-request",),
    ),
    "long-halt": SmallWorld(
        about="A procedure's first step is settled before or after its approval expires",
        simulated=partial(Workshop, "webhook"),
        prologue=(asks("ann", _TWO_STEPS), decides("approver-1")),
        people=(vendor(0, True), decides("approver-2")),
        jumps=(APPROVAL_SECONDS,),
        faults=0,
        guards=("renewal",),
    ),
    "old-webhook": SmallWorld(
        about="A write has failed and is asked for again, and the old webhook comes once more",
        simulated=partial(Workshop, "webhook"),
        prologue=(asks("ann", _RESERVE), decides("approver-1"), vendor(0, False)),
        people=(asks("bob", _RESERVE), decides("approver-2"), vendor(0, True)),
        faults=1,
        overlaps=True,
        guards=("settled-claim",),
    ),
    "undo": SmallWorld(
        about="A write is asked for again while its undo is approved and settled",
        simulated=partial(Workshop, "webhook"),
        prologue=(
            *(asks("ann", _RESERVE), decides("approver-1")),
            *(vendor(0, True), people.undoes("ann")),
        ),
        people=(decides("approver-2", of="ann"), vendor(1, True), asks("bob", _RESERVE)),
        faults=0,
        guards=("undo-is-done",),
    ),
    "again": SmallWorld(
        about="Two callers ask for a credit that needs approval only the second time",
        simulated=partial(Workshop, "lookup"),
        people=(asks("ann", write(AGAIN)), asks("bob", write(AGAIN, 2000)), decides("approver-1")),
        faults=0,
        guards=("again-review",),
    ),
    "route": _route(
        "A manager, their deputy, the requester and someone from finance vote on a route",
        *(decides("mori"), decides("temp"), decides("customer"), decides("ueda")),
        first=(people.names_a_deputy("mori", "temp", starts_in=0),),
        faults=0,
        guards=("counted-once", "not-the-requester", "later-stages"),
    ),
    "route-times": _route(
        "A director and a deputy vote before or after their time has come",
        *(decides("ono"), decides("temp"), decides("ueda")),
        first=(people.names_a_deputy("mori", "temp", starts_in=100),),
        jumps=(MANAGER.escalates_after,),
        faults=0,
        guards=("escalation-time", "deputy-period"),
    ),
    "route-edit": _route(
        "A manager lowers a large amount, while finance and two auditors vote",
        *(decides("kato", "edit", amount=1000), decides("ueda"), decides("abe"), decides("ono")),
        amount=4000,
        faults=0,
        guards=("edit-keeps-stages",),
    ),
    "skew": _one_payment(
        "Time passes until a fast clock, and no other, says that a payment can no longer land",
        simulated=_with_skew,
        jumps=(LANDS_WITHIN - SKEW,),
        faults=2,
        guards=("skew-margin",),
    ),
    "lagging-index": _one_payment(
        "The index that the reconciler reads misses a write, and catches up at any moment",
        jumps=(A_MINUTE,),
        faults=2,
        index_lags=True,
        guards=("index-catches-up",),
    ),
    "late-commit": _one_payment(
        "A commit arrives at any moment after its sender timed out or died, beside a cancel",
        people=(decides("approver-1"), people.cancels()),
        jumps=(A_MINUTE,),
        faults=1,
        late_commits=True,
        guards=("late-conditions",),
    ),
    "redeploy": _one_payment(
        "One release asks for a second approver and another denies, while a payment waits",
        simulated=partial(_Redeployed, "more approvers", "a rule that denies"),
        people=(decides("approver-1"), decides("approver-2"), *map(people.deploys, (1, 2))),
        faults=1,
        guards=("todays-definitions",),
    ),
    "delegation": SmallWorld(
        about="A child run waits to pay, and its parent is cancelled at any moment",
        simulated=partial(delegation.Firm, delegation.DESKS["lookup"]),
        prologue=(asks("ann", delegation.ask("payer", [(people.ORDER, 1000)])),),
        people=(decides("approver-1"), people.cancels()),
        faults=1,
        guards=("children-end-first", "actions-below"),
    ),
}
# For each guard, the world in which a promise must break without it.
CONTROLS = {guard: name for name, world in WORLDS.items() for guard in world.guards}
