"""The record that a sign-in to the console has ended. Its tokens would verify until they expire."""

import json
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from ringi.core.errors import Unauthorized
from ringi.core.storage.records import Key, Record, Table, partition
from ringi.core.storage.store import Store
from ringi.gate.ledger.known_operations import ALL_TENANTS

# Tells the API's function which client of the user pool is the console's.
CONSOLE_CLIENT_VARIABLE = "RINGI_CONSOLE_CLIENT"


class SignOut(Record):
    """It names nobody, so an erasure has nothing to remove from it."""

    # No tool's role can write to this table.
    table: ClassVar = Table.PAUSES
    # At least a day, which outlasts any sign-in.
    retention: ClassVar = "trace"

    # Cognito's `origin_jti` claim. Every token of one sign-in has the same, renewed ones too.
    sign_in: str

    def key(self) -> Key[Self]:
        return Key(type(self), partition(ALL_TENANTS, "sign-out", self.sign_in))


def was_signed_out(store: Store, claims: Mapping[str, Any]) -> bool:
    return store.get(SignOut(sign_in=claims["origin_jti"]).key()) is not None


def refuse_if_signed_out(store: Store, authorizer: Mapping[str, Any], console_client: str) -> None:
    """The API takes any ID token of the pool, so also one copied from the console's cookie."""
    claims = authorizer.get("claims") or json.loads(authorizer.get("pool_claims", "{}"))
    if claims.get("aud") == console_client and was_signed_out(store, claims):
        raise Unauthorized("unauthorized", "This token's sign-in has ended. Sign in again.")
