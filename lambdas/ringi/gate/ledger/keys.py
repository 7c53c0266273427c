"""The key that identifies an effect. Code derives it, so the model cannot choose it."""

import re
from typing import Self
from urllib.parse import unquote

from ringi.core.storage.records import escape, partition
from ringi.core.values import digest
from ringi.definitions.tools.tool import MAX_ENTITY_LENGTH, MAX_VERSION_LENGTH
from ringi.wire import base64url
from ringi.wire.values import Value

# The longest suffix that Ringi adds to an entity (for `per_caller`) or to a version (see
# `returned_version`).
_SUFFIX_LENGTH = 17

# The version in an undo's key names the operation and the version that it reverses.
_UNDO = re.compile(r"undo\.([a-z][a-z0-9_]{0,63})\.(.+)", re.DOTALL)
_KEY = re.compile(r"([^:]{1,64}):([^:]+):([a-z][a-z0-9_]{0,63})-v([^:]+)")


def effect_scope(operation: str) -> str:
    """The part that all ledger partition keys of one operation share."""
    return f"effect:{operation}"


def returned_version(version: str, after: str) -> str:
    """A distinct name for a version that the entity has had before, as in free, pro, free.

    `after` is the version of the latest effect that was done, so each return gets a new name.
    """
    return f"{version}~{digest(after)[:12]}"


class EffectKey(Value):
    tenant: str
    entity: str
    operation: str
    version: str

    def __str__(self) -> str:
        tenant, entity, version = map(escape, (self.tenant, self.entity, self.version))
        return f"{tenant}:{entity}:{self.operation}-v{version}"

    def was_checked_at(self, version: str | int | None) -> bool:
        """Whether the key has this version from a check, ignoring a `returned_version` suffix."""
        return bool(re.fullmatch(re.escape(str(version)) + "(~[0-9a-f]{12})?", self.version))

    def undo_key(self, operation: str) -> Self:
        """The key of this effect's undo, which is an effect of the reversing tool's `operation`."""
        return self.but(operation=operation, version=f"undo.{self.operation}.{self.version}")

    @property
    def undone_key(self) -> Self | None:
        """For the key of an undo: the key of the effect that it reverses."""
        match = _UNDO.fullmatch(self.version)
        return self.but(operation=match[1], version=match[2]) if match else None

    @property
    def id(self) -> str:
        """The key in a form that survives any URL path."""
        return base64url.encode(str(self))

    @property
    def partition(self) -> str:
        return partition(self.tenant, effect_scope(self.operation), self.entity)

    @classmethod
    def parse(cls, key_or_id: str) -> Self | None:
        try:
            text = key_or_id if ":" in key_or_id else base64url.decode(key_or_id)
        except ValueError:
            return None
        if not (match := _KEY.fullmatch(text)):
            return None
        tenant, entity, operation, version = map(unquote, match.groups())
        key = cls(tenant=tenant, entity=entity, operation=operation, version=version)
        version = (key.undone_key or key).version
        if max(len(entity) - MAX_ENTITY_LENGTH, len(version) - MAX_VERSION_LENGTH) > _SUFFIX_LENGTH:
            return None
        return key
