"""Agents' tokens. Each lets one client call one toolbox for one user, for a short time.

Ringi signs them itself, and they are not JWTs. So nothing that takes a person's own token, whether
it is Cognito, API Gateway, the console or the chat front, can mistake one for that.
"""

import hmac

from ringi.core.errors import Unauthorized
from ringi.core.identity import caller_of_request
from ringi.core.settings import Options
from ringi.entrypoints.token_secret import KeptSecret
from ringi.wire import base64url
from ringi.wire.callers import ON_BEHALF_OF, Caller
from ringi.wire.tokens import AGENT_TOKEN_PREFIX
from ringi.wire.values import JsonObject, Value


class AgentClaims(Value):
    # Its `toolbox` is the token's audience. The secret ties the token to one deployment.
    caller: Caller
    expires_at: int


def signed_token(claims: AgentClaims, secret: bytes) -> str:
    signed = AGENT_TOKEN_PREFIX + base64url.encode(claims.model_dump_json())
    return f"{signed}.{_signature(signed, secret)}"


def verified_claims(token: str, secret: KeptSecret, now: float) -> AgentClaims:
    """Raises Unauthorized."""
    signed, _, signature = token.rpartition(".")
    if not token.isascii() or not secret.verifies(
        lambda key: hmac.compare_digest(signature, _signature(signed, key))
    ):
        raise Unauthorized("unauthorized", "This deployment did not issue the agent's token.")
    content = signed.removeprefix(AGENT_TOKEN_PREFIX)
    claims = AgentClaims.model_validate_json(base64url.decode(content))
    if now >= claims.expires_at:
        raise Unauthorized("unauthorized", "The agent's token has expired.")
    return claims


def require_audience(caller: Caller | None, toolbox: str) -> Caller:
    """`caller` is None for a token that is no agent's."""
    if caller is None or caller.toolbox is None:
        detail = "MCP takes only an agent's token, because a person's own could approve calls."
        raise Unauthorized("unauthorized", detail)
    if caller.toolbox != toolbox:
        raise Unauthorized("unauthorized", f"This agent's token is for {caller.toolbox} only.")
    return caller


def agent_of_request(event: JsonObject, toolbox: str, options: Options) -> Caller:
    """The agent that API Gateway's authorizer let in to `/mcp/{toolbox}`. Raises Refused."""
    headers = {name.lower(): value for name, value in (event.get("headers") or {}).items()}
    authorizer = event["requestContext"].get("authorizer") or {}
    caller = caller_of_request(authorizer, headers.get(ON_BEHALF_OF.lower()), options)
    return require_audience(caller, toolbox)


def _signature(signed: str, secret: bytes) -> str:
    return base64url.encode(hmac.digest(secret, signed.encode(), "sha256"))
