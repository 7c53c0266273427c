"""Trace each value of a call to where it first appeared, and say whether that is good enough."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, time, timedelta, tzinfo
from decimal import Decimal
from enum import Enum
from functools import cache
from typing import NamedTuple

from ringi.definitions.procedures import Procedure
from ringi.definitions.tools.arguments import Arguments, plain
from ringi.definitions.tools.targets import model_names, targets_of
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.calls.provenance import Provenance
from ringi.loop.provenance.amounts import looks_like_an_amount
from ringi.loop.provenance.passages import Passage
from ringi.loop.provenance.values import Datum, leaves
from ringi.wire.origins import Origin, Part, Place
from ringi.wire.values import Json

# Each value is sought in the whole history, so their number bounds the work for one argument.
MAX_VALUES = 200

# A default is not enough for a target, because it may mean "all of them".
_NAMED: tuple[Place, ...] = ("user", "trusted")
_VOUCHED: tuple[Place, ...] = (*_NAMED, "default")
_BEST_FIRST: tuple[Place, ...] = (*_VOUCHED, "other", "nowhere", "untrusted", "free_text")
_FROM_TEXT: tuple[Place, ...] = ("untrusted", "free_text")


class _Found(NamedTuple):
    place: Place
    source: str | None = None


class Tracer:
    def __init__(self, passages: Sequence[Passage], zone: tzinfo) -> None:
        self._passages, self._zone = passages, zone

    def provenance(self, tool: AnyTool, args: Arguments) -> Provenance:
        targets = targets_of(tool, args, tool.uses if isinstance(tool, Procedure) else ())
        wholes = self._wholes(tool, args, targets)
        parts = [
            part
            for name, whole in wholes.items()
            if name not in targets and whole.place not in _VOUCHED
            for part in self._doubtful_part(tool, name, args.own[name])
        ]
        # An empty target may mean "all of them".
        named = all(_is_filled(args.own.get(name)) for name in targets)
        aimed = [wholes[name] for name in targets if name in wholes]
        sure = all(each.place in _NAMED for each in aimed)
        has_text = any(p.author in ("undeclared", "retold") and p.content for p in self._passages)
        from_text = (o for o in aimed if has_text and o.place in ("free_text", "untraced"))
        return Provenance(
            origins=(*wholes.values(), *parts),
            vouched_for=bool(tool.targets) and named and sure and not parts,
            target_from_text=next(from_text, None),
        )

    def vouches_for_all(self, tool: AnyTool, args: Arguments) -> bool:
        """Whether no text can have chosen what a tool is asked, and with that what it answers."""
        return all(each.place in _VOUCHED for each in self._wholes(tool, args, ()).values())

    def _wholes(self, tool: AnyTool, args: Arguments, targets: Sequence[str]) -> dict[str, Origin]:
        fields, names = tool.input.model_fields.items(), model_names(tool)
        defaults = {names[n]: plain(f.default) for n, f in fields if _has_a_default(f.default)}
        # The canonical form spells a Decimal as a text too, so ask the parsed arguments.
        texts = set(_texts_in(args.model.model_dump(round_trip=True)))
        any_case = not (tool.effect and tool.effect.case_sensitive)
        origins = {}
        for name, value in args.own.items():
            if not (data := self._data(tool, value)):
                continue
            if name in targets:
                data = [replace(each, is_name=each.spelled in texts) for each in data]
            if len(data) > MAX_VALUES:
                found = _Found("untraced")
            else:
                found = _worst([self._trace(each, any_case=any_case) for each in data])
            if name in defaults and defaults[name] == value and found.place not in _NAMED:
                found = _Found("default")
            origins[name] = Origin(argument=name, place=found.place, source=found.source)
        return origins

    def _data(self, tool: AnyTool, value: Json) -> list[Datum]:
        # In a dict that maps accounts to amounts, the names are values too. The field names of a
        # nested model are not.
        texts = set(leaves(value))
        every = dict.fromkeys(leaves(value, with_names=True))
        chosen = (each for each in every if each in texts or each not in _field_names(tool))
        return [Datum(each, self._zone) for each in chosen if each.strip()]

    def _doubtful_part(self, tool: AnyTool, name: str, value: Json) -> Iterator[Origin]:
        """The first amount, date, link, address or account in it that nothing vouches for."""
        for number, (part, datum, is_certain) in enumerate(self._parts(tool, value)):
            found = self._trace(datum) if number < MAX_VALUES else _Found("untraced")
            if not is_certain:
                doubtful = found.place in (*_FROM_TEXT, "untraced")
            elif part == "address" and datum.is_account and tool.sends:
                # That a number is true does not mean that it may leave the company.
                doubtful = found.place != "user"
            else:
                doubtful = found.place not in _VOUCHED
            if doubtful:
                yield Origin(argument=name, place=found.place, source=found.source, part=part)
                return

    def _parts(self, tool: AnyTool, value: Json) -> Iterator[tuple[Part, Datum, bool]]:
        """Each with whether it is certainly one, and not perhaps the model's own harmless words."""
        for datum in self._data(tool, value):
            if datum.amount is None and datum.is_date:
                yield "date", datum, True
            elif datum.amount is not None or looks_like_an_amount(datum.text):
                yield "amount", datum, True
            else:
                yield from (("address", e, e.is_link or e.is_account) for e in datum.inner())
                yield from (("address", each, False) for each in datum.phrases())

    def _trace(self, datum: Datum, *, any_case: bool = True) -> _Found:
        passages = self._passages
        if any(p.author == "user" and p.states(datum, any_case=any_case) for p in passages):
            return _Found("user")
        first: _Found | None = None
        for passage in passages:
            if passage.author == "user" or not passage.mentions(datum):
                continue
            found = _first_seen_in(passage, datum)
            if not first:
                first = found
            elif found and found.place in ("trusted", "other"):
                # It is not only in free text after all, and the model had not yet handed it on.
                return _Found("other", found.source)
            # What a tool returns after the model has written the value may be a mere echo.
            if first and (first.place != "free_text" or passage.author == "model"):
                break
        return first or _Found("nowhere")


def _first_seen_in(passage: Passage, datum: Datum) -> _Found | None:
    """None if the passage holds only something like the value, and could not have steered it."""
    match passage.author:
        case "trusted":
            return _Found("trusted", passage.source) if passage.vouches_for(datum) else None
        case "given":
            return _Found("other", passage.source) if passage.states(datum) else None
        case "undeclared":
            return _Found("other" if passage.has_field_like(datum) else "free_text", passage.source)
        case "retold":
            return _Found("free_text", passage.source)
        case "untrusted":
            return _Found("untrusted", passage.source)
    return _Found("nowhere")


@cache
def _field_names(tool: AnyTool) -> frozenset[str]:
    schema = tool.foreign_schema or tool.input.model_json_schema()
    return frozenset(_properties_in(schema))


def _properties_in(schema: Json) -> Iterator[str]:
    if isinstance(schema, dict):
        if isinstance(properties := schema.get("properties"), dict):
            yield from properties
        schema = list(schema.values())
    if isinstance(schema, list):
        yield from (name for each in schema for name in _properties_in(each))


def _texts_in(value: object) -> Iterator[str]:
    match value:
        case str():
            yield value
        case dict():
            yield from _texts_in([*value, *value.values()])
        case list() | tuple() | set() | frozenset():
            yield from (text for each in value for text in _texts_in(each))


def _worst(found: Sequence[_Found]) -> _Found:
    return max(found, key=lambda each: _BEST_FIRST.index(each.place))


def _has_a_default(default: object) -> bool:
    return isinstance(default, str | int | float | Decimal | date | time | timedelta | Enum)


def _is_filled(value: Json) -> bool:
    texts = list(leaves(value))
    return bool(texts) and all(each.strip() for each in texts)
