"""A company's own OpenID Connect issuers, and whom a token of theirs stands for. Pure."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, model_validator

from ringi.core.errors import Forbidden
from ringi.core.identity import (
    MAX_USER_LENGTH,
    SERVICE_PREFIX,
    Bearer,
    is_service_name,
    person_name,
)
from ringi.core.settings import TENANT_PATTERN, ServiceName
from ringi.wire.addresses import is_private_url
from ringi.wire.callers import Caller
from ringi.wire.values import Value

Tenant = Annotated[str, Field(pattern=TENANT_PATTERN)]


class Issuer(Value):
    """An issuer of customers' tokens. No claim in such a token puts its holder in a group."""

    model_config = ConfigDict(extra="forbid")

    # Exactly as its tokens spell `iss`.
    url: str = Field(max_length=300)
    # What a token must have in its `audience_claim`.
    audience: str = Field(min_length=1)
    # The claim that says whom a token is meant for.
    audience_claim: str = "aud"
    # The tenant of all its people. Without this or `tenant_claim`, only machines get in.
    tenant: Tenant | None = None
    # The claim that names each person's tenant.
    tenant_claim: str | None = None
    # The claim that names the user.
    user_claim: str = "sub"
    # Keeps its names apart from the pool's, and from another issuer's.
    user_prefix: str = Field(max_length=32)
    # The `sub` of each back end's own token, with the one tenant in which it may act for people.
    back_ends: dict[str, Tenant] = {}
    # The `sub` of each machine client's token, with the declared service that it stands for.
    services: dict[str, ServiceName] = {}
    # For the `sub` of a back end or a machine client: the tools whose effects it may settle.
    settles: dict[str, tuple[str, ...]] = {}

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        if not is_private_url(self.url):
            raise ValueError("An issuer's url must begin with https://")
        if self.tenant and self.tenant_claim:
            raise ValueError("Give an issuer either tenant or tenant_claim")
        if not (self.tenant or self.tenant_claim or self.back_ends or self.services):
            raise ValueError("Give an issuer a tenant, a tenant_claim, back_ends or services")
        if both := self.back_ends.keys() & self.services.keys():
            raise ValueError(f"{min(both)!r} cannot be both a back end and a service")
        if unknown := self.settles.keys() - self.back_ends.keys() - self.services.keys():
            raise ValueError(f"{min(unknown)!r} is in settles, so list it in back_ends or services")
        if is_service_name(self.user_prefix):
            raise ValueError(f"A user_prefix cannot begin with {SERVICE_PREFIX!r}")
        return self


class Issuers(Value):
    """What the authorizer is told."""

    pool_id: str
    others: tuple[Issuer, ...]


def bearer_of(issuer: Issuer, claims: Mapping[str, Any]) -> Bearer:
    """`claims` have been verified."""
    subject = claims.get("sub")
    if isinstance(subject, str) and subject in issuer.back_ends:
        own = Caller(tenant=issuer.back_ends[subject], user=subject)
        return Bearer(
            caller=own, vouches_for=issuer.user_prefix, settles=issuer.settles.get(subject, ())
        )
    if isinstance(subject, str) and subject in issuer.services:
        # The API's function fills in the tenant and the groups, from its own settings.
        user = SERVICE_PREFIX + issuer.services[subject]
        return Bearer(
            caller=Caller(tenant="", user=user, identity="service"),
            settles=issuer.settles.get(subject, ()),
        )
    tenant = issuer.tenant or claims.get(issuer.tenant_claim or "")
    if not (isinstance(tenant, str) and re.fullmatch(TENANT_PATTERN, tenant)):
        raise Forbidden("no_tenant", "The token is of no known back end, and has no valid tenant.")
    claimed = claims.get(issuer.user_claim)
    name = str(claimed) if type(claimed) in (str, int) else ""
    if not (name and name.isprintable() and len(issuer.user_prefix + name) <= MAX_USER_LENGTH):
        raise Forbidden("no_user", f"The token's claim {issuer.user_claim} is no usable name.")
    return Bearer(caller=Caller(tenant=tenant, user=person_name(issuer.user_prefix + name)))
