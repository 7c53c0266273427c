"""Give equal values one number, so that a state is cheap to compare, and copy what may change."""

from collections import defaultdict
from dataclasses import fields, is_dataclass
from types import MethodType

from pydantic import BaseModel

_ATOMS = frozenset({str, int, float, bool, bytes, type(None)})
# Of the objects that are neither records nor dataclasses, only these hold part of a state.
_STATEFUL = "tests.simulation."


class Values:
    def __init__(self):
        self._numbers, self._values, self._by_id = {}, [], {}
        self._fixtures, self._fields = {}, {}

    def __getitem__(self, number):
        return self._values[number]

    def leave_out(self, *fixtures):
        """These objects are the same in every state, so they are neither compared nor copied."""
        self._fixtures |= {id(each): each for each in fixtures}

    def number(self, value):
        """The value must not be changed afterwards."""
        if isinstance(value, BaseModel):
            return self._number_of_model(value)
        return self._number(value, self.frozen(value))

    def _number(self, value, key):
        number = self._numbers.setdefault(key, len(self._values))
        if number == len(self._values):
            self._values.append(value)
            self._by_id[id(value)] = number
        return number

    def _number_of_model(self, model):
        if (number := self._by_id.get(id(model))) is not None:
            return number
        kind, held = type(model), model.__dict__
        if kind not in self._fields:
            self._fields[kind] = tuple(kind.model_fields)
        parts = self._each([held[name] for name in self._fields[kind]], ())
        return self._number(model, (kind, *parts))

    def _each(self, values, within):
        return [each if type(each) in _ATOMS else self.frozen(each, within) for each in values]

    def frozen(self, value, within=()):
        """Something hashable that is equal for equal contents. `within` breaks cycles."""
        kind = type(value)
        if kind in _ATOMS:
            return value
        if kind is tuple or kind is list:
            return tuple, *self._each(value, within)
        if id(value) in self._fixtures:
            return id(value), kind
        if id(value) in within:
            return kind
        if isinstance(value, dict):
            if kind is defaultdict:
                # Looking a key up adds it, and that changes nothing.
                blank = value.default_factory()
                value = {key: each for key, each in value.items() if each != blank}
            pairs = zip(self._each(value, within), self._each(value.values(), within), strict=True)
            return frozenset(pairs)
        if isinstance(value, set | frozenset):
            return frozenset(self._each(value, within))
        if isinstance(value, BaseModel):
            return BaseModel, self._number_of_model(value)
        if is_dataclass(kind):
            return kind, *self._each([getattr(value, f.name) for f in fields(kind)], within)
        if isinstance(value, BaseException):
            return kind, self.frozen(value.args), self.frozen(vars(value))
        if kind.__module__.startswith(_STATEFUL):
            return kind, self.frozen(vars(value), (*within, id(value)))
        return value.__func__ if kind is MethodType else value

    def copy(self, value, copies=None):
        """Like `copy.deepcopy`, but it shares records, which are immutable and slow to copy."""
        kind, copies = type(value), {} if copies is None else copies
        if kind in _ATOMS or id(value) in self._fixtures:
            return value
        if kind is tuple or kind is list:
            return kind([self.copy(each, copies) for each in value])
        if kind is set:
            return set(value)
        if isinstance(value, dict):
            copied = value.copy()
            for key, each in value.items():
                copied[key] = self.copy(each, copies)
            return copied
        if kind is MethodType:
            return MethodType(value.__func__, self.copy(value.__self__, copies))
        is_frozen = is_dataclass(kind) and kind.__dataclass_params__.frozen
        if is_frozen or not kind.__module__.startswith(_STATEFUL):
            return value
        if id(value) not in copies:
            copied = copies[id(value)] = object.__new__(kind)
            vars(copied).update(self.copy(vars(value), copies))
        return copies[id(value)]
