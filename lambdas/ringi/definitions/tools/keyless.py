"""The key of a write whose developer gave none."""

import functools
import re
from dataclasses import dataclass

from ringi.core.values import digest
from ringi.definitions.tools.arguments import canonical_of
from ringi.definitions.tools.tool import Effect
from ringi.wire.callers import Caller


@dataclass(frozen=True, kw_only=True)
class Keyless(Effect):
    """Within one run, a user's calls with equal arguments count as one effect."""

    @property
    def is_keyless(self) -> bool:
        return True

    def ledger_entity(self, entity: str, caller: Caller) -> str:
        """Include the user, because the target is told who calls and may act on that."""
        return digest([caller.user, entity])[:32]


@functools.cache
def keyless(tool_name: str) -> Keyless:
    return Keyless(
        operation="call_" + re.sub("[^a-z0-9]", "_", tool_name.lower())[:59],
        entity=lambda args: digest(canonical_of(args)),
        repeatable=True,
    )
