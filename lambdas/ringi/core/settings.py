"""What a deployment tells its functions, through their environment."""

from decimal import Decimal
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, ConfigDict, Field

from ringi.core.values import digest
from ringi.wire.tokens import REDIRECT_URI_PATTERN
from ringi.wire.values import Value

OPTIONS_VARIABLE = "RINGI_OPTIONS"
WIRING_VARIABLE = "RINGI_WIRING"
TOOL_VARIABLE = "RINGI_TOOL"
SEALS_VARIABLE = "RINGI_SEALS"
CONSOLE_VARIABLE = "RINGI_CONSOLE"
CONSOLE_URL_VARIABLE = "RINGI_CONSOLE_URL"
NOTIFICATIONS_VARIABLE = "RINGI_NOTIFICATIONS"
ISSUERS_VARIABLE = "RINGI_ISSUERS"
NAME_VARIABLE = "RINGI_NAME"


def _encrypted(uri: str) -> str:
    if uri.startswith("http:"):
        raise ValueError("Use https://. A loopback address needs no listing")
    return uri


Days = Annotated[int, Field(ge=1, le=3650)]
# No pattern counts `\w`, as in `\w{1,20}`. Pydantic compiles all of Unicode's letters once for each
# place, which slows every cold start.
TENANT_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
MODEL_ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.:/-]+$"
ModelId = Annotated[str, Field(pattern=MODEL_ID_PATTERN, max_length=2048)]
ServiceName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_-]{0,31}$")]
RedirectUri = Annotated[str, Field(pattern=REDIRECT_URI_PATTERN), AfterValidator(_encrypted)]
Dollars = Annotated[Decimal, Field(ge=0)]


class Price(Value):
    """US dollars per million tokens. A cache price that is not given is the input price."""

    model_config = ConfigDict(extra="forbid")

    # The price of input tokens.
    input: Dollars
    # The price of output tokens.
    output: Dollars
    # The price of input tokens that are read from the prompt cache.
    cache_read: Dollars | None = None
    # The price of input tokens that are written to the prompt cache.
    cache_write: Dollars | None = None
    # A request with more input tokens than this costs `long_input_factor` times as much.
    long_input_tokens: int | None = Field(None, ge=1)
    # See `long_input_tokens`.
    long_input_factor: Decimal = Field(Decimal(1), ge=1)


class Service(Value):
    """A program that acts under a name of its own, such as a queue's consumer."""

    model_config = ConfigDict(extra="forbid")

    # The tenant in which it acts.
    tenant: str = Field(pattern=TENANT_PATTERN)
    # These admit it to agents and toolboxes. They never let it approve or operate.
    groups: tuple[str, ...] = ()
    # No outsider's text can steer its calls, so its unattended writes need no review.
    trusted: bool = False


class Options(Value):
    """Choices that change how runs behave."""

    model_config = ConfigDict(extra="forbid", protected_namespaces=())

    # A Converse model id, an inference profile, or the ARN of either or of provisioned throughput.
    # IAM rights follow it. No role of Ringi's may subscribe in AWS Marketplace, so call a Claude
    # model once as an administrator first.
    model_id: ModelId = "jp.amazon.nova-2-lite-v1:0"
    # The model with which a run goes on once the first is throttled.
    fallback_model_id: ModelId | None = None
    # The most tokens that one reply of the model may hold.
    max_tokens: int = Field(2048, ge=1, le=128_000)
    # Prices beside the built-in ones, by model id, as in `{"MODEL_ID": {"input": 1.1, "output":
    # 5.5}}`. A cap in dollars needs a price for its model.
    prices: dict[str, Price] = {}
    # An existing Bedrock guardrail. A text over the region's quota on a guardrail's input size
    # fails its run as `guardrail_unavailable`.
    guardrail_id: str | None = Field(None, pattern=r"^[a-z0-9]{1,64}$")
    # That guardrail's version. Set both or neither.
    guardrail_version: str | None = Field(None, pattern=r"^([1-9][0-9]{0,7}|DRAFT)$")

    # For a user pool of your own: the one tenant of all its users.
    pool_tenant: str | None = Field(None, pattern=TENANT_PATTERN)
    # For a user pool of your own with several tenants: the claim that names each user's.
    pool_tenant_claim: str = Field("custom:tenant", max_length=27, pattern=r"^custom:[\w-]+$")
    # The tenant of an execution that names no caller. In `dev`, the default is `tenant-a`.
    default_tenant: str | None = Field(None, pattern=TENANT_PATTERN)
    # The user of an execution that names no caller. In `dev`, the default is `customer-1`.
    default_user: str | None = Field(None, min_length=1, max_length=128)
    # A caller who is not proved by a token may use the agents that are open to these groups, and
    # gets no other right of theirs. Set `operators` to start the SRE agent from the Step Functions
    # console or GenU. Set `default_user` too, to a name that no account has, because such an
    # account could read those runs.
    asserted_groups: tuple[str, ...] | None = None
    # The named services that triggers and machine clients act as, as JSON.
    services: dict[ServiceName, Service] | None = None
    # The callback addresses of MCP clients that sign in by OAuth. Loopback needs no listing.
    oauth_redirect_uris: tuple[RedirectUri, ...] | None = None
    # The name of the secret with a Slack app's credentials. It turns on approvals in Slack.
    slack_secret: str | None = Field(None, pattern=r"^[A-Za-z0-9/_+=.@-]{1,128}$")
    # The OpenTelemetry endpoint to which each run's spans are sent. It must use HTTPS or loopback,
    # since plain HTTP could show the headers' key to a network.
    otlp_endpoint: str | None = Field(
        None,
        max_length=200,
        pattern=r"^(https://[\w.-]+|http://(127\.0\.0\.1|localhost))(:\d+)?(/[\w./-]*)?$",
    )
    # The name of the secret that holds the headers for `otlp_endpoint`, as a JSON object.
    otlp_headers_secret: str | None = Field(None, pattern=r"^[A-Za-z0-9/_+=.@-]{1,128}$")
    # The approvers needed for a run that was started outside the API, whose caller is not proved.
    # In `prod`, 2 is the default and the least.
    approvers_for_asserted: int = Field(1, ge=1, le=5)
    # When an approval expires, for a policy that sets no time. It must be shorter than
    # `conversation_days`, and than a year.
    approval_timeout_seconds: int = Field(24 * 3600, ge=1)

    # How much longer a lease on a ledger key lasts than its tool's function can run.
    lease_margin_seconds: int = Field(5, ge=1, le=900)
    # How long a run may be quiet before the reconciler looks at it.
    reconcile_after_seconds: int = Field(60, ge=1, le=3600)
    # The time zone in which a day begins, for daily caps, usage and the report of effects.
    utc_offset_hours: int = Field(9, ge=-12, le=14)

    # When the tables were last restored from a backup. Give the time with its offset.
    restored_at: AwareDatetime | None = None
    # A conversation's text is kept while its run lives, and this long afterwards.
    conversation_days: Days = 30
    # How long traces are kept. Logs are always kept for 90 days.
    trace_days: Days = 90
    # How long audit events are kept. Neither `conversation_days` nor `trace_days` may be longer.
    audit_days: Days = 2557

    def is_before_a_restore(self, moment: float) -> bool:
        return self.restored_at is not None and moment < self.restored_at.timestamp()


class Wiring(Value):
    """Where a deployment's parts are."""

    deployment_id: str
    agents: tuple[str, ...]
    tables: dict[str, str]
    bucket: str
    name_prefix: str
    states_arn_prefix: str

    def machine_arn(self, agent: str) -> str:
        return f"{self.states_arn_prefix}:stateMachine:{machine_name(self.name_prefix, agent)}"

    def execution_arn(self, agent: str, name: str) -> str:
        return f"{self.states_arn_prefix}:execution:{machine_name(self.name_prefix, agent)}:{name}"


class SealWiring(Value):
    """Where the seals, their key and the function that signs with it are."""

    deployment_id: str
    bucket: str
    key: str
    sealer: str


class ConsoleWiring(Value):
    """Where the console is, and the pool that it signs people in to."""

    url: str
    pool_id: str
    client_id: str


class NotificationWiring(Value):
    bus: str
    topic: str
    console_url: str
    # The queue of updates for Slack, if that is on.
    slack_updates: str | None = None
    summaries: bool = False


class Address(Value):
    """What the `ringi` command needs to know of a deployment."""

    api_url: str
    pool_id: str
    client_id: str
    model_id: str
    state_machines: dict[str, str]
    # For reading every tenant's totals. Release 0.1.0 kept none.
    usage_table: str | None = None
    utc_offset_hours: int = 9


def address_parameter(prefix: str) -> str:
    return f"/ringi/{prefix}"


# These names are computed, not referenced, because the resources need rights on one another.
def machine_name(prefix: str, agent: str) -> str:
    return f"{prefix}-{agent}"


def tool_function_name(prefix: str, tool: str) -> str:
    name = f"{prefix}-tool-{tool}"
    return name if len(name) <= 64 else f"{name[:55]}-{digest(name)[:8]}"
