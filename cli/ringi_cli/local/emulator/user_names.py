"""Cognito: a pool that is not case-sensitive finds a user under any letter case."""

from typing import Any

from ministack.services import cognito

from ringi_cli.local.emulator.wrappers import Doc, Fn, around


def apply() -> None:
    @around(cognito, "_resolve_user")
    def resolve_user(original: Fn, pool: Doc, username: str | None) -> Any:
        ignores_case = (pool.get("UsernameConfiguration") or {}).get("CaseSensitive") is False
        if ignores_case and username and username not in pool["_users"]:
            same = (name for name in pool["_users"] if name.lower() == username.lower())
            username = next(same, username)
        return original(pool, username)
