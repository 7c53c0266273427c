"""Every setting of a deployment. The synth and the sandbox both validate them here."""

import difflib
import itertools
import json
import time
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from ringi.core.errors import DefinitionError
from ringi.core.identity import SERVICE_PREFIX, is_service_name
from ringi.core.issuers import Issuer
from ringi.core.settings import Options
from ringi.core.validation import describe

_STAGE_DEFAULTS: dict[str, dict[str, Any]] = {
    "dev": {"default_tenant": "tenant-a", "default_user": "customer-1"},
    "prod": {"approvers_for_asserted": 2},
}


def _can_share_a_tenant(one: Issuer, other: Issuer) -> bool:
    if one.tenant_claim or other.tenant_claim:
        return True
    ones, others = ({each.tenant, *each.back_ends.values()} - {None} for each in (one, other))
    return bool(ones & others)


class Settings(Options):
    # Each resource's name begins with this and the stage. It has up to 20 characters, because of
    # IAM's limit on role names.
    name: str = Field("ringi", pattern=r"^[a-z][a-z0-9-]{0,19}$")
    # `prod` requires a second factor, and keeps its data when a stack is deleted.
    stage: Literal["dev", "prod"] = "dev"
    # The AWS region. Outside Japan, also set `model_id`.
    region: str = Field("ap-northeast-1", pattern=r"^[a-z]{2}(-[a-z]+)+-\d$")
    # Requests a second, for the whole API.
    api_rate_limit: int = Field(200, ge=1, le=10_000)
    # Requests in a burst, for the whole API.
    api_burst_limit: int = Field(400, ge=1, le=5_000)
    # API Gateway has one logging role for a whole region of an account. With `false`, Ringi leaves
    # that role alone, and one must already exist.
    set_api_logging_role: bool = True
    # The API's address on a custom domain, with its base path.
    api_url: str | None = Field(
        None, max_length=200, pattern=r"^https://[a-z0-9.-]+(/[\w-][\w.-]*)*$"
    )
    # A regional WAF web ACL, for the API, the console and the user pool.
    web_acl_arn: str | None = Field(None, pattern=r"^arn:[a-z-]+:wafv2:.+:regional/webacl/.+$")
    # The pool's SAML or OIDC providers that the console's sign-in page offers.
    identity_providers: tuple[str, ...] = ()
    # Your own OpenID Connect issuers, as JSON. The API takes their tokens beside the pool's.
    issuers: tuple[Issuer, ...] = Field((), max_length=5)
    # Operations that are gone for good, and were not renamed.
    retired_operations: tuple[str, ...] = ()
    # X-Ray tracing of the functions.
    tracing: bool = True
    # Adds a call's summary to the notifications about its approval. A summary quotes the call's
    # arguments, and no erasure can reach a notification that was sent.
    notification_summaries: bool = False
    # In `prod`, locks each audit seal for `audit_days`. Nobody can lift a `compliance` lock, not
    # even the account's root user.
    seal_lock: Literal["off", "governance", "compliance"] = "off"

    # Adds the dashboard and its alarms. Each `alarm_` setting needs it.
    operations: bool = False
    # The SNS topic that hears the alarms: Ringi's own, or one of yours in the same region.
    alarm_topic_arn: str | None = Field(None, pattern=r"^arn:[a-z-]+:sns:[a-z0-9-]+:\d{12}:[\w-]+$")
    # This many failed runs in five minutes set off an alarm.
    alarm_failed_runs: int = Field(1, ge=1)
    # An effect that has been in doubt for this long sets off an alarm.
    alarm_doubt_minutes: int = Field(10, ge=1)
    # An approval that has been pending for this long sets off an alarm.
    alarm_approval_minutes: int = Field(240, ge=1)
    # Spending this much on the model in an hour sets off an alarm.
    alarm_hourly_usd: float = Field(10, gt=0, allow_inf_nan=False)
    # Using this many tokens in an hour sets off an alarm.
    alarm_hourly_tokens: int = Field(20_000_000, ge=1)

    # The agents to serve from AgentCore Runtime, as a list or with commas.
    agentcore: tuple[str, ...] = ()
    # `iam` is for GenU, which acts as the default caller. `jwt` takes ID tokens.
    agentcore_auth: Literal["iam", "jwt"] = "iam"
    # Where a chat's link to an approval leads, in place of the console's page. It must hold `{id}`.
    # It stands in Markdown, so it can have no brackets.
    approval_url: str | None = Field(
        None, max_length=500, pattern=r"^https?://[\w.:/?#@%&=+~-]+\{id\}[\w.:/?#@%&=+~-]*$"
    )

    @field_validator(
        "agentcore",
        "asserted_groups",
        "identity_providers",
        "oauth_redirect_uris",
        "retired_operations",
        mode="before",
    )
    @classmethod
    def _names(cls, value: Any) -> Any:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("prices", "issuers", "services", mode="before")
    @classmethod
    def _from_the_command_line(cls, value: Any) -> Any:
        return json.loads(value) if isinstance(value, str) else value

    @field_validator("api_url", mode="before")
    @classmethod
    def _without_a_final_slash(cls, value: Any) -> Any:
        """Empty text means no custom domain, since CDK's context cannot hold None."""
        return value.rstrip("/") or None if isinstance(value, str) else value

    @model_validator(mode="after")
    def _hold_together(self) -> Self:
        if (self.guardrail_id is None) != (self.guardrail_version is None):
            raise ValueError("Set guardrail_id and guardrail_version together")
        if self.otlp_headers_secret and not self.otlp_endpoint:
            raise ValueError("otlp_headers_secret has no effect without otlp_endpoint")
        if self.stage == "prod" and self.approvers_for_asserted < 2:
            raise ValueError("In prod, approvers_for_asserted must be at least 2")
        if len({issuer.url for issuer in self.issuers}) < len(self.issuers):
            raise ValueError("List each of the issuers once")
        for one, other in itertools.permutations(self.issuers, 2):
            if other.user_prefix.startswith(one.user_prefix) and _can_share_a_tenant(one, other):
                raise ValueError(
                    f"The user_prefix {other.user_prefix!r} begins with {one.user_prefix!r}, so "
                    "two issuers' people could get one name. Choose ones like 'shop:' and 'shop2:'"
                )
        for name in {name for issuer in self.issuers for name in issuer.services.values()}:
            if name not in (self.services or {}):
                raise ValueError(f"An issuer names it, but `services` has no service {name!r}")
        if self.default_user and is_service_name(self.default_user):
            raise ValueError(f"default_user cannot begin with {SERVICE_PREFIX!r}")
        if self.restored_at and self.restored_at.timestamp() > time.time():
            raise ValueError("restored_at cannot be in the future")
        if self.audit_days < max(self.conversation_days, self.trace_days):
            raise ValueError("audit_days cannot be less than conversation_days or trace_days")
        if self.seal_lock != "off" and not self.keeps_data:
            raise ValueError("seal_lock needs stage=prod, because locked seals cannot be destroyed")
        if not self.operations and any(name.startswith("alarm_") for name in self.model_fields_set):
            raise ValueError("An alarm_ setting has no effect without operations=true")
        return self

    @model_validator(mode="after")
    def _alarms_can_reach_their_topic(self) -> Self:
        if not self.alarm_topic_arn:
            return self
        *_, region, _, topic = self.alarm_topic_arn.split(":")
        if region != self.region:
            raise ValueError(
                f"The topic in alarm_topic_arn must be in {self.region}, as alarms are"
            )
        of_any_stage = (f"{self.name}-{stage}-notifications" for stage in _STAGE_DEFAULTS)
        if topic != self.topic_name and topic in of_any_stage:
            raise ValueError(
                "alarm_topic_arn names the topic of another stage, which would refuse these "
                f"alarms. Name {self.topic_name}, or a topic of your own"
            )
        return self

    @property
    def topic_name(self) -> str:
        return f"{self.name_prefix}-notifications"

    @property
    def keeps_data(self) -> bool:
        return self.stage == "prod"

    @property
    def name_prefix(self) -> str:
        return f"{self.name}-{self.stage}"

    def stack_name(self, part: str) -> str:
        return f"{self.name.capitalize()}-{self.stage}-{part}"

    def options(self) -> Options:
        return Options(**{name: getattr(self, name) for name in Options.model_fields})


def validated_settings(chosen: Mapping[str, Any]) -> Settings:
    """With the stage's defaults. A mistake is a DefinitionError that names the setting."""
    given = dict(chosen)
    for name in given.keys() - Settings.model_fields.keys():
        meant = difflib.get_close_matches(name.lower(), Settings.model_fields, n=1)
        hint = f" Did you mean {meant[0]!r}?" if meant else ""
        raise DefinitionError(f"There is no setting {name!r}.{hint}")
    # CDK reads `-c guardrail_version=1` as text, but cdk.json may hold a number.
    if isinstance(given.get("guardrail_version"), int):
        given["guardrail_version"] = str(given["guardrail_version"])
    is_dev = given.get("stage", "dev") == "dev"
    if is_dev and given.get("asserted_groups") and "default_user" not in given:
        raise DefinitionError(
            "With asserted_groups, set default_user to a name that no account has. "
            "Whoever signs in under that name can read the default caller's runs."
        )
    try:
        return Settings(**_STAGE_DEFAULTS.get(str(given.get("stage", "dev")), {}) | given)
    except ValidationError as error:
        raise DefinitionError(f"A setting is wrong. {describe(error)}.") from None
