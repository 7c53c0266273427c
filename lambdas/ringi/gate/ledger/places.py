"""Find where in the ledger a call belongs, and what is already there."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from ringi.core.identity import same_person
from ringi.core.storage.store import Store
from ringi.definitions.tools.tool import Effect
from ringi.gate.ledger.entities import KeyForm, key_forms
from ringi.gate.ledger.entry import Entry, Head, entry_key, head_of
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.ledger.rules import EntityHistory
from ringi.gate.ledger.series import versions_to_read
from ringi.gate.ledger.spellings import Spellings, spellings_of
from ringi.wire.callers import Caller


@dataclass(frozen=True, kw_only=True)
class Place:
    form: KeyForm
    # The effect's key, with its version still empty.
    key: EffectKey
    history: EntityHistory
    # An earlier effect on the same entity, stored under another spelling.
    rival: Entry | None
    # The entity's spellings with this one added, for the claim to store.
    spellings: Spellings
    # Under any spelling, and failed ones too.
    entries_read: tuple[Entry, ...]


def find_place(
    store: Store,
    effect: Effect,
    caller: Caller,
    entity: str,
    *,
    secret: bytes | None,
    checked_as: str | None,
    versions: Collection[str],
) -> Place:
    """Choose the key form for a call, and read the entity's history under it.

    `checked_as` is the entity in the key that the call's check reported, which an approver may have
    seen. The entries for `versions` are read as well as the latest ones.
    """
    forms = key_forms(effect, entity, caller, secret)

    def key_of(name: str) -> EffectKey:
        return EffectKey(tenant=caller.tenant, entity=name, operation=effect.operation, version="")

    blanks = [spellings_of(caller.tenant, effect.operation, form) for form in forms]
    heads = {form.entity: head_of(key_of(form.entity)) for form in forms}
    found = store.read(record.key() for record in (*blanks, *heads.values()))
    stored = {name for name, head in heads.items() if found.get(head.key())}
    for form, blank in zip(forms, blanks, strict=True):
        listed = found.latest(blank).entities.items()
        stored |= {
            name for name, cased in listed if cased == form.cased or not effect.case_sensitive
        }
    # Read these heads after the spellings. A claim that commits too late to be seen here has also
    # rewritten the spellings, so our own claim will fail its condition.
    others = {name: head_of(key_of(name)) for name in sorted(stored - {forms[0].entity})}
    found = found.updated(store.read(head.key() for head in others.values()))
    latest = {key_of(name): found.latest(head) for name, head in (heads | others).items()}
    histories = _histories(store, latest, versions, again=bool(effect.again))

    held = {
        key.entity: entry
        for key, history in histories.items()
        for entry in history.held
        if not effect.per_caller or same_person(entry.caller, caller)
    }
    form = _first(
        [f for f in forms if f.entity in held], [f for f in forms if f.entity == checked_as], forms
    )
    spellings = found.latest(blanks[0])
    kept = {n: cased for n, cased in spellings.entities.items() if n in held or n not in others}
    return Place(
        form=form,
        key=key_of(form.entity),
        history=histories[key_of(form.entity)],
        rival=None if form.entity in held else next(iter(held.values()), None),
        spellings=spellings.but(entities=kept | {form.entity: forms[0].cased}),
        entries_read=tuple(e for each in histories.values() for e in each.entries.values()),
    )


def read_history(store: Store, key: EffectKey) -> EntityHistory:
    """The history of one exact spelling, with the entry for the key's own version."""
    return _histories(store, {key: store.latest(head_of(key))}, [key.version], again=False)[key]


def _first(*choices: Iterable[KeyForm]) -> KeyForm:
    return next(form for forms in choices for form in forms)


def _histories(
    store: Store, heads: dict[EffectKey, Head], versions: Collection[str], *, again: bool
) -> dict[EffectKey, EntityHistory]:
    wanted = {
        key: {
            version: entry_key(key.but(version=version))
            for version in (
                *versions,
                *versions_to_read(head, again),
                head.latest,
                head.done_before,
            )
            if version
        }
        for key, head in heads.items()
    }
    found = store.read(key for keys in wanted.values() for key in keys.values())
    return {
        key: EntityHistory(
            heads[key], {name: e for name, at in keys.items() if (e := found.get(at))}
        )
        for key, keys in wanted.items()
    }
