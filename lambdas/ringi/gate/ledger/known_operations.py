"""The operations that have ever been deployed, and the forms of key stored for each.

A deployment that renamed an operation, or could not read one of those forms, would miss earlier
effects and repeat them. This record lets the registrar refuse such a deployment.
"""

from collections.abc import Collection
from typing import ClassVar, Literal, Self

from ringi.core.errors import DefinitionError
from ringi.core.storage.records import Key, Record, Table, partition
from ringi.core.storage.store import Store, retry_lost_races
from ringi.definitions.tools.tool import Effect

# No tenant can have this name.
ALL_TENANTS = "_"

# The ways in which a key can differ from those that release 0.1.0 wrote (format 1). The first two
# are options of `Effect`. The last says that a tenant has rules, which that release would ignore.
KeyTrait = Literal[
    "per_caller",
    "personal",
    "digest",
    "returned_version",
    "filled_defaults",
    "accepted",
    "undo",
    "published_policy",
]
_OPTIONS: tuple[KeyTrait, ...] = ("per_caller", "personal")


class KnownOperations(Record):
    table: ClassVar = Table.LEDGER
    newest_format: ClassVar = 2

    # Every operation ever deployed, and whether the `retired_operations` setting has named it.
    retired: dict[str, bool] = {}
    # The operations that are deployed now. They are also marked True in `retired`, on purpose: when
    # the registrar of 0.1.0 accepts a rollback, it corrects those marks, and its write drops this
    # field. That is how `rolling_back` detects the rollback.
    deployed: tuple[str, ...] = ()
    # `operation/trait`, for each trait of a key that has been stored.
    traits: tuple[str, ...] = ()
    secret_fingerprint: str | None = None

    def key(self) -> Key[Self]:
        return Key(type(self), partition(ALL_TENANTS, "operations", "known"))

    def format(self) -> int:
        """Release 0.1.0 reads this record before it deploys, and stops at a newer format."""
        return 2 if self.traits else 1

    @property
    def rolling_back(self) -> bool:
        """Whether 0.1.0 has passed its check, and is about to replace this release's functions."""
        return bool(self.retired) and not (self.deployed or self.traits)

    def storing(self, operation: str, traits: Collection[KeyTrait], secret: str | None) -> Self:
        every = {*self.traits, *(f"{operation}/{trait}" for trait in traits)}
        fingerprint = self.secret_fingerprint or secret
        return self.but(traits=tuple(sorted(every)), secret_fingerprint=fingerprint)

    def after(
        self, deployed: Collection[str], retiring: Collection[str], declared: Collection[str] = ()
    ) -> Self:
        """The record after a deployment. Raises DefinitionError if that could repeat effects.

        A renaming is suspected only if a name is entirely new, so a rollback is never taken for
        one.
        """
        retired = {
            name: (was and name not in self.deployed) or name in retiring
            for name, was in self.retired.items()
        }
        gone = sorted(name for name, was in retired.items() if not was and name not in deployed)
        if gone and (new := sorted(set(deployed) - set(retired))):
            raise DefinitionError(
                f"The operation {new[0]!r} is new and {gone[0]!r} is gone. If that is a renaming, "
                f"what was done once could be done again: keep operation={gone[0]!r}. If it is "
                f"not, say so with the setting retired_operations={','.join(gone)}."
            )
        for stored in self.traits:
            operation, _, trait = stored.partition("/")
            if operation in deployed and trait in _OPTIONS and stored not in declared:
                raise DefinitionError(
                    f"The operation {operation!r} has keys that were stored with {trait}=True. "
                    "Without it, what was done once could be done again, so keep it."
                )
        retired |= dict.fromkeys(deployed, True)
        return self.but(retired=retired, deployed=tuple(sorted(deployed)))


def declared_traits(effect: Effect) -> list[str]:
    return [f"{effect.operation}/{option}" for option in _OPTIONS if getattr(effect, option)]


@retry_lost_races
def register(
    store: Store,
    deployed: Collection[str],
    retiring: Collection[str],
    declared: Collection[str] = (),
) -> KnownOperations:
    known = store.latest(KnownOperations())
    if (changed := known.after(deployed, retiring, declared)) != known:
        store.commit([changed])
    return changed
