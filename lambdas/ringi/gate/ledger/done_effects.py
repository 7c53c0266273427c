"""Find the latest effects that are done on an entity, whichever tool did them."""

from collections.abc import Iterator

from ringi.definitions.agents import all_tools
from ringi.gate.ledger.entities import key_forms, looks_personal
from ringi.gate.ledger.entry import Entry
from ringi.gate.ledger.places import Place, find_place
from ringi.gate.ledger.secret import secret_for
from ringi.gate.ledger.spellings import spellings_of
from ringi.gate.services import CallServices
from ringi.wire.callers import Caller


def latest_done(deployment: CallServices, caller: Caller, entity: str) -> Iterator[Entry]:
    """The latest of each deployed operation, as "lock" and "unlock" may act on one account."""
    for place in places_of(deployment, caller, entity):
        entries = (place.history.last_done, place.rival)
        yield from (entry for entry in entries if entry and entry.state == "done")


def places_of(deployment: CallServices, caller: Caller, entity: str) -> Iterator[Place]:
    """The entity's place under each deployed operation that has ever claimed it."""
    store, is_personal = deployment.store, looks_personal(entity)
    tools = all_tools(deployment.catalog.agents.values())
    effects = [tool.effect for tool in tools if tool.effect and not tool.effect.is_keyless]
    secret = secret_for(deployment, entity, *effects)
    secrets = [secret if is_personal or effect.personal else None for effect in effects]
    # Every claim lists its spelling, so one read rules out the operations that never touched it.
    lists = [
        [
            spellings_of(caller.tenant, effect.operation, form).key()
            for form in key_forms(effect, entity, caller, its_secret)
        ]
        for effect, its_secret in zip(effects, secrets, strict=True)
    ]
    found = store.read(key for keys in lists for key in keys)
    for effect, its_secret, keys in zip(effects, secrets, lists, strict=True):
        if any(map(found.get, keys)):
            yield find_place(
                store, effect, caller, entity, secret=its_secret, checked_as=None, versions=()
            )
