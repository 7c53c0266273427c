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
TOOL_TIMEOUT = 2
STEP_TIMEOUT = 10
PROVIDER_TIMEOUT = 1.5
LEASE_MARGIN = 1
LANDS_WITHIN = 3
KEY_MEMORY = 24
SHORT_APPROVAL = 6
ESCALATE_AFTER = 5
RECONCILE_AFTER = 5

PAY, LOOKUP, NOTIFY = PROVIDER_CALLS = "pay", "lookup", "notify"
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
    """A fault. docs/campaign.md says what each one does."""

    DIE_BEFORE = auto()
    DIE_AFTER = auto()
    TIME_OUT_BEFORE = auto()
    TIME_OUT_AFTER = auto()
    RESPONSE_LOST = auto()
    EVERY_RESPONSE_LOST = auto()
    THROTTLED = auto()
    CONFLICT = auto()

    # The provider misbehaves.
    REFUSES = auto()
    ERRORS = auto()
    HANGS = auto()
    PAYS_THEN_ERRORS = auto()
    PAYS_THEN_HANGS = auto()
    PAYS_AFTER_ERROR = auto()
    PAYS_AFTER_DEATH = auto()
    PAYS_AFTER_TIMEOUT = auto()
    FORGETS_KEY = auto()
    PAYS_THEN_RESETS = auto()
    PAYS_TOO_LATE = auto()

    # A function is held before a call while something else happens.
    DELIVERED_TWICE = auto()
    CANCELLED = auto()
    RIVAL_APPROVES = auto()
    RIVAL_REJECTS = auto()
    RIVAL_EDITS = auto()
    EXPIRES = auto()
    DECIDED_EARLY = auto()
    RACED = auto()

    # These have no point: they are how the model, the people and their clients behave.
    MODEL_ASKS_AGAIN = auto()
    MODEL_ASKS_TWICE_AT_ONCE = auto()
    MODEL_CHANGES_AMOUNT = auto()
    MODEL_WRITES_SLOWLY = auto()
    MODEL_RESPELLS = auto()
    CUSTOMER_ASKS_AGAIN = auto()
    CUSTOMER_RESPELLS = auto()
    ANOTHER_USER_ASKS = auto()
    TWO_RUNS = auto()
    TWO_SPELLINGS = auto()
    TWO_USERS = auto()
    HUNDRED_RUNS = auto()
    CLIENT_SENDS_AGAIN = auto()
    THREE_TRIES_AT_ONCE = auto()
    AGENT_ASKS_TOO = auto()
    REJECTED = auto()
    EDITED = auto()
    UNANSWERED = auto()
    WITHDRAWN = auto()
    SENT_BACK = auto()
    ESCALATED = auto()
    DELIVERED_LATE = auto()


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
    """A part of Ringi that a schedule can take out."""

    DOUBT = auto()
    LANDING_TIME = auto()
    KEY_MEMORY = auto()
    CLAIM_CONDITION = auto()
    CANCELLATION_FENCE = auto()
    DECISION_CONDITION = auto()
    REQUEST_WATCHING = auto()
    NO_RESEND = auto()
    LEFTOVERS = auto()
    SINGLE_START = auto()
    SPELLINGS = auto()
    OWN_RESULTS = auto()
    PERSONAL_DIGEST = auto()
    ATTACHING = auto()
    INTENT_CONDITION = auto()
    HALTING = auto()
    HAND_OVER = auto()
    COUNTED_ONCE = auto()
    INDEPENDENCE = auto()
    LATER_STAGES = auto()


def _between(first: Kind, last: Kind) -> tuple[Kind, ...]:
    kinds = list(Kind)
    return tuple(kinds[kinds.index(first) : kinds.index(last) + 1])


CRASHES = _between(Kind.DIE_BEFORE, Kind.TIME_OUT_AFTER)
AWS_FAULTS = _between(Kind.RESPONSE_LOST, Kind.CONFLICT)
# Without PAYS_THEN_RESETS, which only a careless client tells from PAYS_THEN_ERRORS, and without
# PAYS_TOO_LATE, which breaks the limit that the tool declares.
PROVIDER_FAULTS = _between(Kind.REFUSES, Kind.FORGETS_KEY)
MEANWHILE = _between(Kind.DELIVERED_TWICE, Kind.RACED)
HABITS = _between(Kind.MODEL_ASKS_AGAIN, Kind.DELIVERED_LATE)
