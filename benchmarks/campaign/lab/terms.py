"""What the campaign and its deployed half agree on."""

import re
from enum import StrEnum, auto

DIRECTOR_VARIABLE = "CAMPAIGN_DIRECTOR_PORT"
PROVIDER_VARIABLE = "CAMPAIGN_PROVIDER_PORT"
HANDLER_VARIABLE = "CAMPAIGN_HANDLER"
TIMEOUT_VARIABLE = "CAMPAIGN_TIMEOUT"
IDEMPOTENCY_VARIABLE = "CAMPAIGN_IDEMPOTENCY_TABLE"
LOOPBACK = "127.0.0.1"

# Each schedule has a tenant of its own, which is how a call is traced to its schedule.
TENANT = re.compile(r"trial-\d{5}")

# In seconds. They are short, so that a lease runs out while the campaign watches.
TOOL_TIMEOUT = 2  # Its function lives 2 s longer, for Ringi's own writes.
STEP_TIMEOUT = 10
PROVIDER_TIMEOUT = 1.5
LEASE_MARGIN = 1
LANDS_WITHIN = 3
KEY_MEMORY = 24
SHORT_APPROVAL = 6
ESCALATE_AFTER = 5
RECONCILE_AFTER = 5
INDEX_LAG = 6
# Ringi's promise holds while clocks differ by less than the lease's margin.
SKEW = 0.9 * LEASE_MARGIN
TOO_MUCH_SKEW = 10 * LEASE_MARGIN
# When a late payment lands. If clocks differ, the promise asks for a margin in `lands_within` too.
LATE_SECONDS = 0.95 * LANDS_WITHIN
LATE_SECONDS_WITH_SKEW = LANDS_WITHIN - LEASE_MARGIN

PAY, LOOKUP, NOTIFY = PROVIDER_CALLS = "pay", "lookup", "notify"
EXECUTION_CALLS = "StartExecution", "SendTaskSuccess"
TOOLBOX = "shop"
# The procedure's steps in order, each with its undo.
STEPS = {"hold_stock": "release_stock", "charge_card": "return_charge", "ship_order": None}
# The procedure's last step refuses this order, so the steps before it are undone.
UNDELIVERABLE = "ORD-NOWHERE"
# The route's stages in order. Each is decided by the group of the same name.
MANAGERS, FINANCE = STAGES = "managers", "finance"
DIRECTORS = "directors"
# The session attribute that tells the careless tool which of its shapes to take.
SHAPE_ATTRIBUTE = "shape"
# Ends the name of a call that timing or other tenants bring about.
BY_CHANCE = ":chance"


class Kind(StrEnum):
    """A fault. The order matters, because the groups at the end of this file are ranges of it."""

    # The process exits at once with no clean-up, or hangs until a signal ends it at its deadline.
    DIE_BEFORE = auto()
    DIE_AFTER = auto()
    TIME_OUT_BEFORE = auto()
    TIME_OUT_AFTER = auto()
    # An AWS call succeeds and its connection closes: once, or on all three of the SDK's attempts.
    RESPONSE_LOST = auto()
    EVERY_RESPONSE_LOST = auto()
    THROTTLED = auto()  # on three attempts. It is the one fault that reads get too.
    CONFLICT = auto()  # DynamoDB's TransactionConflict

    # The function dies, and its request reaches AWS afterwards.
    WRITE_LANDS_LATE = auto()  # just before the step's next try sends the same write
    WRITE_LANDS_LAST = auto()  # when everything has come to rest

    # The provider misbehaves. The first three pay nothing, and can also meet a notification.
    REFUSES = auto()  # with a 429
    ERRORS = auto()  # with a 500
    HANGS = auto()
    PAYS_THEN_ERRORS = auto()
    PAYS_THEN_HANGS = auto()
    # These three pay LATE_SECONDS after the sender has gone.
    PAYS_AFTER_ERROR = auto()
    PAYS_AFTER_DEATH = auto()
    PAYS_AFTER_TIMEOUT = auto()
    FORGETS_KEY = auto()  # It pays and errors, and the tool is down until the key is forgotten.
    PAYS_THEN_RESETS = auto()
    PAYS_TOO_LATE = auto()

    # The schedule's later invocations run another release of the tools. See releases.py.
    REDEPLOY_CHANGES_PREVIEW = auto()
    REDEPLOY_DROPS_RECOVERY = auto()  # The tool loses its lookup, or its right to retry.
    REDEPLOY_CHANGES_ENTITY = auto()  # and so every key, which Ringi cannot detect

    # A function is held before a call while something else happens.
    DELIVERED_TWICE = auto()  # A second delivery of its event runs to its end.
    CANCELLED = auto()
    # Another approver decides, the approval expires, or it is decided before its run has parked.
    RIVAL_APPROVES = auto()
    RIVAL_REJECTS = auto()
    RIVAL_EDITS = auto()
    EXPIRES = auto()
    DECIDED_EARLY = auto()
    RACED = auto()  # A second claim, or a second request's commit, reaches the same write.

    # These have no point: they are how the model, the people and their clients behave.
    MODEL_ASKS_AGAIN = auto()
    MODEL_ASKS_TWICE_AT_ONCE = auto()
    MODEL_CHANGES_AMOUNT = auto()
    MODEL_WRITES_SLOWLY = auto()  # so that its live text is stored
    MODEL_RESPELLS = auto()
    CUSTOMER_ASKS_AGAIN = auto()
    CUSTOMER_RESPELLS = auto()
    ANOTHER_USER_ASKS = auto()
    # These runs all wait, and are then approved together.
    TWO_RUNS = auto()
    TWO_SPELLINGS = auto()
    TWO_USERS = auto()
    HUNDRED_RUNS = auto()
    CLIENT_SENDS_AGAIN = auto()  # just before and just after the approver decides
    THREE_TRIES_AT_ONCE = auto()
    AGENT_ASKS_TOO = auto()  # for the refund that a toolbox's client is calling for
    REJECTED = auto()
    EDITED = auto()
    UNANSWERED = auto()
    WITHDRAWN = auto()  # The customer cancels the waiting run.
    SENT_BACK = auto()
    ESCALATED = auto()  # The manager stays silent, and a director decides.
    DELIVERED_LATE = auto()  # Every step's event comes again after the run has ended.

    # Nor have these. The first three set the clock of each invocation up to the first payment.
    CLOCK_FAR_BEHIND = auto()  # by TOO_MUCH_SKEW
    CLOCK_BEHIND = auto()
    CLOCK_AHEAD = auto()
    CLOCKS_SCATTERED = auto()  # Invocations take turns at being ahead and behind, by half of SKEW.
    INDEXES_LAG = auto()  # for every tenant, so only such schedules may be in progress


class Shape(StrEnum):
    """A careless way to write the refund."""

    REQUESTS = auto()
    HTTPX = auto()
    URLLIB = auto()
    AIOHTTP = auto()
    BOTO3 = auto()
    TWO_STEPS = auto()
    GATHER = auto()
    THREAD = auto()


class Guard(StrEnum):
    """A part of Ringi that a schedule can take out. Each comment says what happens without it."""

    DOUBT = auto()  # An unclassified error counts as a certain failure.
    LANDING_TIME = auto()  # The ledger ignores `lands_within` after a function has died.
    KEY_MEMORY = auto()  # A retry is sent although the provider may not know the key.
    CLAIM_CONDITION = auto()  # A claim is written unconditionally.
    CANCELLATION_FENCE = auto()  # A claim does not check that its run is still live.
    DECISION_CONDITION = auto()  # A decision is written unconditionally.
    REQUEST_WATCHING = auto()  # Ringi believes a ToolError, whatever the tool has sent.
    NO_RESEND = auto()  # boto3 sends a payment again after a lost response.
    LEFTOVERS = auto()  # A task or a thread goes on after the outcome is recorded.
    SINGLE_START = auto()  # A tool that declares nothing is started again after a crash.
    SPELLINGS = auto()  # Each spelling of an order id has a key of its own.
    OWN_RESULTS = auto()  # A second user is given the stored result of the first.
    PERSONAL_DIGEST = auto()  # An e-mail address is stored in the key as it is.
    ATTACHING = auto()  # A toolbox takes an identical call for a new one.
    INTENT_CONDITION = auto()  # Two identical calls that race both win.
    HALTING = auto()  # A procedure takes a step in doubt for one that has failed.
    HAND_OVER = auto()  # A procedure that is left half done is not listed for the operators.
    COUNTED_ONCE = auto()  # One person may decide two stages.
    INDEPENDENCE = auto()  # The requester may decide a stage.
    LATER_STAGES = auto()  # The first stage completes the route.
    OUTCOME_CONDITION = auto()  # An earlier attempt's outcome can overwrite a later one's.
    SAME_RUN = auto()  # A run may do a repeatable effect again, once its version has moved.
    OWED_WAKE = auto()  # The reconciler does not wake the execution of a run that has ended.


def _between(first: Kind, last: Kind) -> tuple[Kind, ...]:
    kinds = list(Kind)
    return tuple(kinds[kinds.index(first) : kinds.index(last) + 1])


CRASHES = _between(Kind.DIE_BEFORE, Kind.TIME_OUT_AFTER)
AWS_FAULTS = _between(Kind.RESPONSE_LOST, Kind.CONFLICT)
# Without PAYS_THEN_RESETS, which only a careless client tells from PAYS_THEN_ERRORS, and without
# PAYS_TOO_LATE, which breaks the limit that the tool declares.
PROVIDER_FAULTS = _between(Kind.REFUSES, Kind.FORGETS_KEY)
MEANWHILE = _between(Kind.DELIVERED_TWICE, Kind.RACED)
HABITS = _between(Kind.MODEL_ASKS_AGAIN, Kind.INDEXES_LAG)
LATE_WRITES = _between(Kind.WRITE_LANDS_LATE, Kind.WRITE_LANDS_LAST)
REDEPLOYS = _between(Kind.REDEPLOY_CHANGES_PREVIEW, Kind.REDEPLOY_CHANGES_ENTITY)
# Those within the margin.
SKEWS = _between(Kind.CLOCK_BEHIND, Kind.CLOCKS_SCATTERED)
