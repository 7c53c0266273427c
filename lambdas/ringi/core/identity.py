"""Who is asking. Identity comes from an authorizer's claims, and from nowhere else."""

import json
import re
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from ringi.core.errors import Forbidden, Unauthorized
from ringi.core.settings import TENANT_PATTERN, Options
from ringi.wire.callers import ON_BEHALF_OF, Caller
from ringi.wire.values import Value

MAX_USER_LENGTH = 128
APPROVERS = "approvers"
OPERATORS = "operators"
POLICY_ADMINS = "policy_admins"
# Begins the user name of every service, and of no person.
SERVICE_PREFIX = "service:"


class Bearer(Value):
    """The holder of a verified token."""

    caller: Caller
    # For a back end: the prefix added to the name of each customer that it acts for.
    vouches_for: str | None = None
    # For a machine: the tools whose effects it may settle.
    settles: tuple[str, ...] = ()


def expiry_of(authorizer: Mapping[str, Any]) -> int:
    """When the token expires that Ringi's own authorizer verified."""
    return int(authorizer["expires_at"])


def bearer_of_request(authorizer: Mapping[str, Any], options: Options) -> Bearer:
    """`authorizer` is what API Gateway's authorizer passed on: Cognito's, or Ringi's own."""
    # API Gateway may have cached the authorizer's answer.
    if "expires_at" in authorizer and time.time() >= expiry_of(authorizer):
        raise Unauthorized("unauthorized", "The token has expired. Get a new one.")
    if "refused" in authorizer:
        raise Forbidden(authorizer["refused"], authorizer["detail"])
    if "bearer" in authorizer:
        return Bearer.model_validate_json(authorizer["bearer"])
    claims = authorizer.get("claims") or json.loads(authorizer.get("pool_claims", "{}"))
    return Bearer(caller=caller_from_claims(claims, options))


def caller_of_request(
    authorizer: Mapping[str, Any], on_behalf_of: str | None, options: Options
) -> Caller:
    bearer = bearer_of_request(authorizer, options)
    if bearer.vouches_for is None:
        if on_behalf_of is not None:
            raise Forbidden("not_a_back_end", f"Only a back end may send {ON_BEHALF_OF}.")
        is_issuers = "bearer" in authorizer and is_in_person(bearer.caller)
        return _as_declared_today(bearer.caller.but(outside_the_pool=is_issuers), options)
    name = unquote(on_behalf_of or "", errors="surrogateescape")
    user = bearer.vouches_for + name
    if not (name.strip() and name.isprintable() and len(user) <= MAX_USER_LENGTH):
        detail = f"A back end names its customer in {ON_BEHALF_OF}, as percent-encoded UTF-8."
        raise Forbidden("no_customer", detail)
    back_end = bearer.caller
    return Caller(
        tenant=back_end.tenant, user=person_name(user), identity="vouched", via=back_end.user
    )


def _as_declared_today(caller: Caller, options: Options) -> Caller:
    """A service's tenant and groups come from the settings, and never from its token."""
    if caller.identity != "service":
        return caller
    declared = service_caller(caller.user.removeprefix(SERVICE_PREFIX), options)
    return declared.but(client=caller.client, toolbox=caller.toolbox)


def is_service_name(user: str) -> bool:
    """In any letter case, since a reader of the trail could take "Service:x" for one too."""
    return user.casefold().startswith(SERVICE_PREFIX)


def person_name(user: str) -> str:
    """A person under a service's name would own that service's runs."""
    if is_service_name(user):
        raise Forbidden("no_user", f"Only a service's name may begin with {SERVICE_PREFIX!r}.")
    return user


def caller_from_claims(claims: Mapping[str, Any], options: Options) -> Caller:
    # Of Cognito's tokens, only the ID token carries the tenant attribute.
    if claims.get("token_use") != "id" or not claims.get("cognito:username"):
        raise Unauthorized("unauthorized", "Send a Cognito ID token as the bearer token.")
    tenant = options.pool_tenant or claims.get(options.pool_tenant_claim, "")
    if not re.fullmatch(TENANT_PATTERN, tenant):
        raise Forbidden("no_tenant", "This account has no valid tenant. Ask an administrator.")
    groups = _groups(claims.get("cognito:groups", ()))
    return Caller(tenant=tenant, user=person_name(claims["cognito:username"]), groups=groups)


def _groups(claim: str | list[str]) -> tuple[str, ...]:
    """API Gateway flattens the list to "a,b" or "[a b]"."""
    names = re.split(r"[,\s]+", claim.strip("[]")) if isinstance(claim, str) else claim
    return tuple(sorted(filter(None, names)))


def service_caller(name: str, options: Options) -> Caller:
    """`name` must come from the deployment's own wiring or a verified token."""
    if not (service := (options.services or {}).get(name)):
        raise Forbidden("not_permitted", f"The `services` setting has no service {name!r}.")
    return Caller(
        tenant=service.tenant, user=SERVICE_PREFIX + name, groups=service.groups, identity="service"
    )


def is_trusted_service(caller: Caller, options: Options) -> bool:
    service = (options.services or {}).get(caller.user.removeprefix(SERVICE_PREFIX))
    return caller.identity == "service" and service is not None and service.trusted


def is_in_person(caller: Caller) -> bool:
    """Whether the person who signed in makes this request, and not an agent on their behalf."""
    return caller.identity == "verified" and caller.toolbox is None


def is_pool_user(caller: Caller) -> bool:
    """Whether this is a person who signed in to the deployment's pool. Only they can approve."""
    return is_in_person(caller) and not caller.outside_the_pool


def is_operator(caller: Caller) -> bool:
    return is_in_person(caller) and OPERATORS in caller.groups


def require_operator(caller: Caller) -> None:
    if not is_operator(caller):
        raise Forbidden("not_an_operator", f"Only a member of '{OPERATORS}' may do this.")


def is_policy_admin(caller: Caller) -> bool:
    return is_pool_user(caller) and POLICY_ADMINS in caller.groups


def require_policy_admin(caller: Caller) -> None:
    if not is_policy_admin(caller):
        detail = f"Only a member of '{POLICY_ADMINS}' may do this, with their own sign-in."
        raise Forbidden("not_a_policy_admin", detail)


def same_person(one: Caller, other: Caller) -> bool:
    return (one.tenant, one.user) == (other.tenant, other.user)
