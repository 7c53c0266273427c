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
TENANT_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
MODEL_ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.:/-]+$"
ModelId = Annotated[str, Field(pattern=MODEL_ID_PATTERN, max_length=2048)]
ServiceName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_-]{0,31}$")]
RedirectUri = Annotated[str, Field(pattern=REDIRECT_URI_PATTERN), AfterValidator(_encrypted)]
Dollars = Annotated[Decimal, Field(ge=0)]


class Price(Value):
    """US dollars per million tokens. A cache price that is not given is the input price."""

    model_config = ConfigDict(extra="forbid")

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None
    # A request with more input tokens than this costs `long_input_factor` times as much.
    long_input_tokens: int | None = Field(None, ge=1)
    long_input_factor: Decimal = Field(Decimal(1), ge=1)


class Service(Value):
    """A program that acts under a name of its own, such as a queue's consumer."""

    model_config = ConfigDict(extra="forbid")

    tenant: str = Field(pattern=TENANT_PATTERN)
    # These admit it to agents and toolboxes. They never let it approve or operate.
    groups: tuple[str, ...] = ()
    # No outsider's text can steer its calls, so its unattended writes need no review.
    trusted: bool = False


class Options(Value):
    """Choices that change how runs behave."""

    model_config = ConfigDict(extra="forbid", protected_namespaces=())

    model_id: ModelId = "jp.amazon.nova-2-lite-v1:0"
    fallback_model_id: ModelId | None = None
    max_tokens: int = Field(2048, ge=1, le=128_000)
    prices: dict[str, Price] = {}
    guardrail_id: str | None = Field(None, pattern=r"^[a-z0-9]{1,64}$")
    guardrail_version: str | None = Field(None, pattern=r"^([1-9][0-9]{0,7}|DRAFT)$")

    # For a pool of your own: its users' one tenant, or else the claim that names each one's.
    pool_tenant: str | None = Field(None, pattern=TENANT_PATTERN)
    pool_tenant_claim: str = Field("custom:tenant", pattern=r"^custom:[\w-]{1,20}$")
    default_tenant: str | None = Field(None, pattern=TENANT_PATTERN)
    default_user: str | None = Field(None, min_length=1, max_length=128)
    # Lets an asserted (unverified) caller use the agents that these groups may use. It gives none
    # of the groups' other rights.
    asserted_groups: tuple[str, ...] | None = None
    services: dict[ServiceName, Service] | None = None
    # Where OAuth may send a code for an MCP client that is not on the person's own machine.
    oauth_redirect_uris: tuple[RedirectUri, ...] | None = None
    # The name of the secret that holds a Slack app's credentials. Slack is off without it.
    slack_secret: str | None = Field(None, pattern=r"^[A-Za-z0-9/_+=.@-]{1,128}$")
    # Where each run's spans are sent. Plain HTTP could show the headers' key to a network.
    otlp_endpoint: str | None = Field(
        None,
        max_length=200,
        pattern=r"^(https://[\w.-]+|http://(127\.0\.0\.1|localhost))(:\d+)?(/[\w./-]*)?$",
    )
    # The name of the secret that holds that endpoint's headers, as a JSON object.
    otlp_headers_secret: str | None = Field(None, pattern=r"^[A-Za-z0-9/_+=.@-]{1,128}$")
    approvers_for_asserted: int = Field(1, ge=1, le=5)
    approval_timeout_seconds: int = Field(24 * 3600, ge=1)

    lease_margin_seconds: int = Field(5, ge=1, le=900)
    reconcile_after_seconds: int = Field(60, ge=1, le=3600)
    utc_offset_hours: int = Field(9, ge=-12, le=14)

    # When the tables were last restored from a backup.
    restored_at: AwareDatetime | None = None
    conversation_days: Days = 30
    trace_days: Days = 90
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
