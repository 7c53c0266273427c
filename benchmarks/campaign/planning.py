"""Turn the points that runs were seen to reach into schedules. Pure."""

import itertools
import random
from collections.abc import Iterator, Mapping, Sequence

from benchmarks.campaign.lab import terms
from benchmarks.campaign.lab.terms import Guard, Kind, Shape
from benchmarks.campaign.schedules import (
    ANY_CALL,
    BATCH,
    CARELESS,
    CHILD,
    CONTROLS,
    PERSONAL,
    PROCEDURES,
    RINGI,
    ROUTES,
    SUBJECTS,
    TOOLBOXES,
    UNDECLARED,
    Fault,
    Point,
    Schedule,
    Subject,
)

# The points of a fault-free run, for each subject.
Paths = Mapping[Subject, Sequence[Point]]

LOOKUP, KEYED, PLAIN = RINGI
OVER_HTTP, OVER_MCP, SEND = TOOLBOXES
IN_PERSON, BY_A_DEPUTY, IN_BATCHES = ROUTES
ALL_DONE, UNDONE = PROCEDURES
PAY = Point("tool:run", terms.PAY)
NOTIFY = Point("tool:run", terms.NOTIFY)
DECISION = Point("api:decision", ANY_CALL)
ANYWHERE = (*terms.CRASHES, *terms.AWS_FAULTS, Kind.DELIVERED_TWICE, Kind.CANCELLED)
REPEATS = (
    Kind.MODEL_ASKS_AGAIN,
    Kind.MODEL_ASKS_TWICE_AT_ONCE,
    Kind.MODEL_CHANGES_AMOUNT,
    Kind.CUSTOMER_ASKS_AGAIN,
    Kind.TWO_RUNS,
    Kind.DELIVERED_LATE,
)
ANSWERS = (Kind.REJECTED, Kind.EDITED, Kind.UNANSWERED, Kind.WITHDRAWN)
RIVALS = (Kind.RIVAL_APPROVES, Kind.RIVAL_REJECTS, Kind.RIVAL_EDITS)

# The faults that mean the same for every subject.
COMMON = (
    *(Fault(kind, PAY) for kind in (*terms.CRASHES, *terms.PROVIDER_FAULTS, Kind.DELIVERED_TWICE)),
    *map(Fault, REPEATS),
)
PAID_UNHEARD = Fault(Kind.PAYS_THEN_ERRORS, PAY)
NOT_NOTIFIED = Fault(Kind.REFUSES, NOTIFY)
# What a client can make of the provider's answer, or of its silence.
CLIENT_FAULTS = tuple(
    Fault(kind, PAY)
    for kind in (
        Kind.REFUSES,
        Kind.ERRORS,
        Kind.HANGS,
        Kind.PAYS_THEN_ERRORS,
        Kind.PAYS_THEN_HANGS,
        Kind.PAYS_THEN_RESETS,
        Kind.PAYS_AFTER_ERROR,
        Kind.DIE_AFTER,
    )
)
NOTIFY_FAULTS = tuple(Fault(kind, NOTIFY) for kind in (Kind.REFUSES, Kind.ERRORS, Kind.HANGS))
# What each of a procedure's requests to the provider meets, besides a death after it.
AT_EACH_REQUEST = (Kind.DIE_BEFORE, Kind.REFUSES, Kind.PAYS_AFTER_ERROR, Kind.CANCELLED)
AT_EACH_VOTE = (
    *(Kind.DIE_BEFORE, Kind.DIE_AFTER, Kind.EVERY_RESPONSE_LOST),
    *(Kind.DELIVERED_TWICE, Kind.CANCELLED),
)
NOTIFYING = (Shape.TWO_STEPS, Shape.GATHER, Shape.THREAD)
ONE_AFTER_ANOTHER = (Kind.MODEL_RESPELLS, Kind.CUSTOMER_RESPELLS, Kind.ANOTHER_USER_ASKS)
SIDE_BY_SIDE = (Kind.TWO_SPELLINGS, Kind.TWO_USERS)


def claim(path: Sequence[Point]) -> Point:
    """The last write before the payment."""
    return [point for point in path[: path.index(PAY)] if not point.reads][-1]


def _faults_at(point: Point, path: Sequence[Point]) -> Iterator[Fault]:
    # Until the first write, there is no run to cancel.
    exists = any(not earlier.reads for earlier in path[: path.index(point)])
    for kind in ANYWHERE:
        if point.admits(kind) and (exists or kind != Kind.CANCELLED):
            yield Fault(kind, point)


def _faults_at_its_own(path: Sequence[Point], usual: Sequence[Point]) -> Iterator[Fault]:
    """Each fault at each point that is not on the usual path."""
    return (fault for point in path if point not in usual for fault in _faults_at(point, path))


def singles(paths: Paths) -> list[Schedule]:
    """Each fault at each point. Before the claim, the three providers take turns."""
    turns = itertools.cycle(RINGI)
    planned = [Schedule(subject, (fault,)) for subject in RINGI for fault in COMMON]
    path = paths[LOOKUP]
    for point in path:
        decisive = point.step == PAY.step and path.index(point) >= path.index(claim(path))
        for fault in _faults_at(point, path):
            subjects = RINGI if decisive and not point.reads else [next(turns)]
            planned += [Schedule(subject, (fault,)) for subject in subjects]
    return list(dict.fromkeys(planned))


def races(paths: Paths) -> list[Schedule]:
    """Decisions against each other, against expiry and against cancellation; and two claims."""
    edit = Point(DECISION.step, ANY_CALL, 2)  # its first write is the draft
    # The gate's first write after it has parked is the one that lets an unanswered approval expire.
    asking = itertools.takewhile(lambda point: point.step != "gate:park", writes(paths[LOOKUP]))
    expiry = Point("gate", ANY_CALL, 1 + sum(point.step == "gate" for point in asking))
    held = [
        *((Fault(kind),) for kind in ANSWERS),
        *((Fault(kind, DECISION),) for kind in (*RIVALS, Kind.EXPIRES)),
        *((Fault(Kind.REJECTED), Fault(kind, DECISION)) for kind in (*RIVALS, Kind.CANCELLED)),
        *((Fault(Kind.EDITED), Fault(k, edit)) for k in (*RIVALS, Kind.EXPIRES, Kind.CANCELLED)),
        *((Fault(Kind.WITHDRAWN), Fault(kind, Point("api:cancel", ANY_CALL))) for kind in RIVALS),
        (Fault(Kind.UNANSWERED), Fault(Kind.RIVAL_APPROVES, expiry)),
        (Fault(Kind.DECIDED_EARLY, Point("gate:park", ANY_CALL)),),
    ]
    return [
        *(Schedule(subject, faults) for subject, faults in zip(itertools.cycle(RINGI), held)),
        *(Schedule(subject, two_claims(paths[subject])) for subject in RINGI),
    ]


def two_claims(path: Sequence[Point], habit: Kind = Kind.TWO_RUNS) -> tuple[Fault, ...]:
    return Fault(habit), Fault(Kind.RACED, claim(path))


def in_a_child(paths: Paths) -> list[Schedule]:
    """The common faults, each answer, and each death or cancellation at each write of the tree."""
    path, kinds = paths[CHILD], (Kind.DIE_BEFORE, Kind.DIE_AFTER, Kind.DELIVERED_TWICE)
    anywhere = (fault for point in path for fault in _faults_at(point, path))
    chosen = (fault for fault in anywhere if fault.kind in (*kinds, Kind.CANCELLED))
    # Cancelling a tree takes a write for the root's intent, one for the child and one for the root.
    torn = (
        (Fault(Kind.WITHDRAWN), Fault(kind, Point("api:cancel", ANY_CALL, nth)))
        for nth in range(1, 5)
        for kind in (Kind.DIE_AFTER, Kind.RIVAL_APPROVES)[: 1 + (nth < 3)]
    )
    alone = dict.fromkeys((*COMMON, *map(Fault, ANSWERS), *chosen))
    return [Schedule(CHILD, faults) for faults in (*((fault,) for fault in alone), *torn)]


def careless(paths: Paths) -> list[Schedule]:
    """Careless tools and callers, each under the faults that its mistake turns into harm."""
    return [*_careless_tools(), *_careless_callers(paths), *_undeclared(paths[UNDECLARED])]


def _careless_tools() -> Iterator[Schedule]:
    for shape, subject in CARELESS.items():
        faults = CLIENT_FAULTS + (NOTIFY_FAULTS if shape in NOTIFYING else ())
        yield from (Schedule(subject, (fault,)) for fault in faults)
    # The notification gives up while the payment, which was sent later, still awaits its answer.
    in_flight = Fault(Kind.HANGS, NOTIFY), Fault(Kind.PAYS_THEN_HANGS, PAY)
    yield from (Schedule(CARELESS[shape], in_flight) for shape in (Shape.GATHER, Shape.THREAD))
    # The thread outlasts Ringi's wait for it, so the function has to end its own process.
    yield Schedule(CARELESS[Shape.THREAD], (NOT_NOTIFIED, Fault(Kind.PAYS_THEN_HANGS, PAY)))


def _careless_callers(paths: Paths) -> Iterator[Schedule]:
    """Another spelling or another user meets a key that is done, in doubt, or being claimed."""
    for subject in (PLAIN, PERSONAL, CHILD):
        for habit in ONE_AFTER_ANOTHER:
            yield Schedule(subject, (Fault(habit),))
            yield Schedule(subject, (PAID_UNHEARD, Fault(habit)))
        for habit in SIDE_BY_SIDE:
            yield Schedule(subject, two_claims(paths[subject], habit))
    faults = (*COMMON, *_faults_at_its_own(paths[PERSONAL], paths[LOOKUP]))
    yield from (Schedule(PERSONAL, (fault,)) for fault in faults)


def _undeclared(path: Sequence[Point]) -> Iterator[Schedule]:
    """Whatever could make Ringi start the tool's function a second time."""
    in_the_tool = (point for point in path if point.step == PAY.step and not point.reads)
    faults = (fault for point in in_the_tool for fault in _faults_at(point, path))
    for fault in (*faults, PAID_UNHEARD, Fault(Kind.DELIVERED_LATE)):
        yield Schedule(UNDECLARED, (fault,))


def through_a_toolbox(paths: Paths) -> list[Schedule]:
    """A fault at each point, identical calls that race, and an agent that wants the same refund."""
    planned = [
        Schedule(subject, (fault,))
        for subject in TOOLBOXES
        for fault in _toolbox_faults(subject, paths[subject])
    ]
    for subject in TOOLBOXES:
        habits = (Kind.CLIENT_SENDS_AGAIN, Kind.REJECTED, Kind.EDITED, Kind.WITHDRAWN)
        planned += [Schedule(subject, (Fault(habit),)) for habit in habits]
        planned.append(Schedule(subject, racing_tries(paths[subject])))
        planned.append(Schedule(subject, (PAID_UNHEARD, Fault(Kind.CLIENT_SENDS_AGAIN))))
    for subject in (OVER_HTTP, OVER_MCP):
        planned.append(Schedule(subject, with_an_agent(paths[subject])))
        for doubt in (PAID_UNHEARD, Fault(Kind.DIE_AFTER, PAY)):
            planned.append(Schedule(subject, (doubt, Fault(Kind.AGENT_ASKS_TOO))))
    return planned


def _toolbox_faults(subject: Subject, path: Sequence[Point]) -> Iterator[Fault]:
    """The steps after the request are an agent's too, so there they meet fewer kinds of fault."""
    entry = _commit(path).step
    started = path.index(Point(entry, "StartExecution"))
    deaths = (Kind.DIE_BEFORE, Kind.DIE_AFTER)
    for index, point in enumerate(path):
        kinds: tuple[Kind, ...] = ()
        # After the start, the MCP function reads the run as often as its time allows.
        if point.step == entry and (index <= started or subject == OVER_HTTP):
            kinds = (*deaths, Kind.DELIVERED_TWICE) if subject == SEND else ANYWHERE
        elif subject == OVER_HTTP:
            kinds = (*deaths, Kind.DELIVERED_TWICE, Kind.CANCELLED, Kind.THROTTLED)
        elif subject == SEND and point.step == PAY.step:
            kinds = deaths
        yield from (fault for fault in _faults_at(point, path) if fault.kind in kinds)


def _commit(path: Sequence[Point]) -> Point:
    """The write that stores a request."""
    return next(point for point in path if not point.reads)


def racing_tries(path: Sequence[Point]) -> tuple[Fault, ...]:
    return Fault(Kind.THREE_TRIES_AT_ONCE), Fault(Kind.RACED, _commit(path))


def with_an_agent(path: Sequence[Point]) -> tuple[Fault, ...]:
    return two_claims(path, Kind.AGENT_ASKS_TOO)


def routes(paths: Paths) -> list[Schedule]:
    """Each answer, faults at the commit of each vote, and a death after each write around those."""
    answers = (*ANSWERS, Kind.SENT_BACK, Kind.ESCALATED)
    planned = [Schedule(IN_PERSON, (Fault(kind),)) for kind in answers]
    planned += [Schedule(BY_A_DEPUTY, (Fault(kind),)) for kind in (Kind.EDITED, Kind.SENT_BACK)]
    for subject in ROUTES:
        for point in writes(paths[subject]):
            kinds: tuple[Kind, ...] = ()
            if point.step in (DECISION.step, BATCH, "api:deputies") and "audit" in point.call:
                kinds = AT_EACH_VOTE if subject == IN_PERSON else (Kind.DIE_BEFORE, Kind.DIE_AFTER)
            elif subject == IN_PERSON and point.step.startswith(("gate", DECISION.step)):
                kinds = (Kind.DIE_AFTER,)
            planned += [Schedule(subject, (Fault(kind, point),)) for kind in kinds]
    return planned


def writes(path: Sequence[Point]) -> list[Point]:
    return [point for point in path if not point.reads]


def request(nth: int) -> Point:
    """The procedure's nth request to the provider."""
    return Point(PAY.step, PAY.call, nth)


def procedures(paths: Paths, *, every_fault: bool = False) -> list[Schedule]:
    """A fault at each write and request of each step and each undo, and of the gate between them.

    The two subjects take the same path until their last step, so only one meets faults before it.
    """
    habits = (Kind.REJECTED, Kind.WITHDRAWN, Kind.DELIVERED_LATE)
    planned = [Schedule(UNDONE, (Fault(kind),)) for kind in habits]
    for subject in PROCEDURES:
        path = paths[subject]
        own = path[path.index(request(2)) + 1 :] if subject == ALL_DONE else path
        faults = _every_fault(own, path) if every_fault else _a_few_faults(own, path)
        planned += [Schedule(subject, (fault,)) for fault in faults]
    return list(dict.fromkeys(planned))


def _every_fault(points: Sequence[Point], path: Sequence[Point]) -> Iterator[Fault]:
    for point in points:
        yield from _faults_at(point, path)
        if point.call == PAY.call:
            yield from (Fault(kind, point) for kind in terms.PROVIDER_FAULTS)


def _a_few_faults(points: Sequence[Point], path: Sequence[Point]) -> Iterator[Fault]:
    """A death after each write. The ledger's and the cursor's also meet another fault, in turn."""
    turns, first_claim = itertools.cycle(ANYWHERE), path.index(claim(path))
    for point in writes(points):
        yield Fault(Kind.DIE_AFTER, point)
        is_decisive = "ledger" in point.call or (point.step == "gate" and "runs" in point.call)
        if point.call == PAY.call:
            yield from (Fault(kind, point) for kind in AT_EACH_REQUEST)
        elif is_decisive and path.index(point) >= first_claim:
            yield Fault(next(kind for kind in turns if kind != Kind.DIE_AFTER), point)


def crowd() -> Schedule:
    """On the provider that forgives nothing."""
    return Schedule(PLAIN, (Fault(Kind.HUNDRED_RUNS),))


def openings() -> list[Schedule]:
    """Schedules that lead where a fault-free run never goes."""
    doubts = (Fault(Kind.DIE_AFTER, PAY), Fault(Kind.ERRORS, PAY))
    others = (
        *map(Fault, (*ANSWERS, Kind.MODEL_ASKS_AGAIN, Kind.MODEL_WRITES_SLOWLY)),
        Fault(Kind.DIE_BEFORE, Point(DECISION.step, "SendTaskSuccess")),
    )
    return [
        *(Schedule(subject, (fault,)) for subject in RINGI for fault in doubts),
        *(Schedule(LOOKUP, (fault,)) for fault in others),
    ]


def recoveries(opening: Schedule, trace: Sequence[Point], paths: Paths) -> list[Schedule]:
    """A second fault at each write or foreign call that the opening brought about."""
    path, [first] = paths[opening.subject], opening.faults
    usual = {(point.step, point.call) for point in path}
    settling = trace[trace.index(PAY) + 1 :] if first.point == PAY else []
    points = [
        point
        for point in trace
        if not point.reads
        and point.nth <= 3
        and (
            (point.step, point.call) not in usual or (point in settling and point.step == PAY.step)
        )
    ]
    return [
        Schedule(opening.subject, (first, Fault(kind, point)))
        for point in points
        for kind in (Kind.DIE_BEFORE, Kind.DIE_AFTER, Kind.ERRORS)
        if point.admits(kind)
    ]


def mix(seed: int, paths: Paths, subject: Subject | None = None) -> Schedule:
    """A control's mix differs from Ringi's only where its tool makes other calls."""
    draw = random.Random(seed)
    drawn = draw.choice(RINGI)
    subject, faults = subject or drawn, []
    if doubt := draw.random() < 0.7:
        faults.append(Fault(draw.choice(terms.CRASHES + terms.PROVIDER_FAULTS), PAY))
    if draw.random() < 0.5:
        faults.append(Fault(draw.choice(REPEATS)))
    if draw.random() < 0.15:
        faults.append(Fault(draw.choice((Kind.EDITED, *ANSWERS))))
    if draw.random() < 0.2:
        faults.append(Fault(draw.choice((*RIVALS, Kind.EXPIRES, Kind.CANCELLED)), DECISION))
    path = paths[subject]
    anywhere = [fault for point in path for fault in _faults_at(point, path)]
    in_the_tool = [fault for fault in anywhere if fault.point and fault.point.step == PAY.step]
    sent = sum(p.step == PAY.step and not p.reads for p in path[: path.index(PAY) + 1])
    afterwards = [
        Fault(kind, Point(PAY.step, ANY_CALL, sent + later))
        for later in range(1, 6)
        for kind in (*ANYWHERE, Kind.ERRORS, Kind.PAYS_THEN_ERRORS, Kind.PAYS_AFTER_DEATH)
    ]
    for _ in range(draw.randint(2, 3)):
        pool = draw.choice([anywhere, afterwards if doubt else in_the_tool])
        faults.append(pool[int(draw.random() * len(pool))])
    at_most_one_each = {fault.point or fault.kind: fault for fault in reversed(faults)}
    return Schedule(subject, tuple(reversed(at_most_one_each.values())), seed=seed)


def control_singles(paths: Paths) -> list[Schedule]:
    """The common faults, and each fault at each write that only the control makes."""
    planned = [Schedule(subject, (fault,)) for subject in CONTROLS for fault in COMMON]
    for subject in CONTROLS:
        faults = _faults_at_its_own(paths[subject], paths[SUBJECTS["bare"]])
        planned += [Schedule(subject, (fault,)) for fault in faults]
    return planned


def must_fail(paths: Paths) -> list[Schedule]:
    """Ringi without one guard, and with a provider that breaks the declared limit."""
    return [
        Schedule(PLAIN, (PAID_UNHEARD,), Guard.DOUBT),
        Schedule(LOOKUP, (Fault(Kind.PAYS_AFTER_TIMEOUT, PAY),), Guard.LANDING_TIME),
        Schedule(KEYED, (Fault(Kind.FORGETS_KEY, PAY),), Guard.KEY_MEMORY),
        Schedule(PLAIN, two_claims(paths[PLAIN]), Guard.CLAIM_CONDITION),
        Schedule(PLAIN, (Fault(Kind.CANCELLED, claim(paths[PLAIN])),), Guard.CANCELLATION_FENCE),
        Schedule(PLAIN, (Fault(Kind.RIVAL_REJECTS, DECISION),), Guard.DECISION_CONDITION),
        Schedule(CHILD, (Fault(Kind.CANCELLED, claim(paths[CHILD])),), Guard.CANCELLATION_FENCE),
        Schedule(CARELESS[Shape.HTTPX], (PAID_UNHEARD,), Guard.REQUEST_WATCHING),
        Schedule(CARELESS[Shape.TWO_STEPS], (NOT_NOTIFIED,), Guard.REQUEST_WATCHING),
        Schedule(CARELESS[Shape.BOTO3], (Fault(Kind.PAYS_THEN_RESETS, PAY),), Guard.NO_RESEND),
        Schedule(CARELESS[Shape.GATHER], (NOT_NOTIFIED,), Guard.LEFTOVERS),
        Schedule(CARELESS[Shape.THREAD], (NOT_NOTIFIED,), Guard.LEFTOVERS),
        Schedule(UNDECLARED, (Fault(Kind.DIE_AFTER, PAY),), Guard.SINGLE_START),
        Schedule(PLAIN, (Fault(Kind.CUSTOMER_RESPELLS),), Guard.SPELLINGS),
        Schedule(PLAIN, two_claims(paths[PLAIN], Kind.TWO_SPELLINGS), Guard.SPELLINGS),
        Schedule(PLAIN, (Fault(Kind.ANOTHER_USER_ASKS),), Guard.OWN_RESULTS),
        Schedule(PERSONAL, (Fault(Kind.DIE_AFTER, PAY),), Guard.PERSONAL_DIGEST),
        Schedule(OVER_HTTP, (Fault(Kind.CLIENT_SENDS_AGAIN),), Guard.ATTACHING),
        Schedule(SEND, (Fault(Kind.DIE_AFTER, PAY),), Guard.ATTACHING),
        Schedule(SEND, racing_tries(paths[SEND]), Guard.INTENT_CONDITION),
        Schedule(OVER_HTTP, with_an_agent(paths[OVER_HTTP]), Guard.CLAIM_CONDITION),
        Schedule(BY_A_DEPUTY, (), Guard.COUNTED_ONCE),
        Schedule(IN_PERSON, (), Guard.INDEPENDENCE),
        Schedule(IN_PERSON, (), Guard.LATER_STAGES),
        # The second request is a step's, and the fourth an undo's. Neither has a lookup.
        Schedule(UNDONE, (Fault(Kind.DIE_AFTER, request(2)),), Guard.KEY_MEMORY),
        Schedule(UNDONE, (Fault(Kind.DIE_AFTER, request(4)),), Guard.KEY_MEMORY),
        Schedule(UNDONE, (Fault(Kind.PAYS_THEN_ERRORS, request(2)),), Guard.HALTING),
        Schedule(UNDONE, (Fault(Kind.REFUSES, request(3)),), Guard.HAND_OVER),
        Schedule(LOOKUP, (Fault(Kind.PAYS_TOO_LATE, PAY),)),
    ]
