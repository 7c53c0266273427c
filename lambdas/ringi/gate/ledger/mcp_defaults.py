"""Recognise an MCP write that the ledger stored before its schema's defaults were filled in.

Release 0.1.0 stored the arguments as the model wrote them. The same call, with its defaults, may
have another entity. Taken for a new effect, it would be done twice. For its digest, see
`changed_inputs.py`.
"""

from contextlib import suppress
from dataclasses import replace

from ringi.core.errors import ToolError
from ringi.core.storage.store import Store
from ringi.definitions.tools.arguments import Arguments, validate
from ringi.definitions.tools.json_arguments import JsonInput
from ringi.definitions.tools.tool import MAX_ENTITY_LENGTH, AnyTool, Effect
from ringi.gate.ledger.entry import Entry, entry_key, head_of
from ringi.gate.ledger.keys import EffectKey
from ringi.wire.callers import Caller


def earlier_entities(effect: Effect, args: Arguments) -> list[str]:
    """The other entities that these arguments have when their defaults are left out."""
    entities = dict.fromkeys(_entity_of(effect, form) for form in shorter_forms(args))
    return [entity for entity in entities if entity and entity != args.entity]


def under_earlier_entity(
    store: Store, tool: AnyTool, effect: Effect, args: Arguments, caller: Caller
) -> Arguments:
    """The arguments, with the entity under which the ledger already knows what they act on."""
    keys = {
        entity: EffectKey(
            tenant=caller.tenant,
            entity=effect.ledger_entity(entity, caller),
            operation=effect.operation,
            version="",
        )
        for entity in earlier_entities(effect, args)
    }
    if not keys:
        return args
    heads = store.read(head_of(key).key() for key in keys.values())
    for entity, key in keys.items():
        version = heads.latest(head_of(key)).latest
        entry = store.get(entry_key(key.but(version=version))) if version else None
        if entry and not _acts_on_another(tool, entry, args.entity):
            return replace(args, entity=entity)
    return args


def shorter_forms(args: Arguments) -> list[JsonInput]:
    """The ways to write an outside tool's arguments that leave out some of their defaults."""
    if not isinstance(args.model, JsonInput):
        return []
    # Not validated, because that would fill the defaults in again.
    return [args.model.model_copy(update={"root": form}) for form in args.model.without_defaults()]


def _entity_of(effect: Effect, form: JsonInput) -> str | None:
    """None if the tool has no entity for this form, which was then never stored."""
    with suppress(Exception):
        entity = effect.entity_of(form.arguments())
        return entity if isinstance(entity, str) and len(entity) <= MAX_ENTITY_LENGTH else None
    return None


def _acts_on_another(tool: AnyTool, entry: Entry, entity: str) -> bool:
    """Whether the stored entry is really about a different entity.

    Suppose that the entity is `args.account or "main"`. An entry under "main" may come from a call
    that left the account out, or from one that named "main". Only the first can match.
    """
    with suppress(ToolError):
        return bool(entry.arguments) and validate(tool, entry.arguments).entity != entity
    return False
