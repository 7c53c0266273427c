"""Trace each value of a call to where it first appeared, and say whether that is good enough."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo
from functools import cache
from typing import NamedTuple

from ringi.definitions.tools.arguments import Arguments, plain
from ringi.definitions.tools.targets import targets_of
from ringi.definitions.tools.tool import AnyTool
from ringi.gate.calls.provenance import Provenance
from ringi.loop.provenance.passages import Passage
from ringi.loop.provenance.values import Datum, leaves
from ringi.wire.origins import Origin, Part, Place
from ringi.wire.values import Json

# Each value is sought in the whole history, so their number bounds the work for one argument.
MAX_VALUES = 200

_VOUCHED: tuple[Place, ...] = ("user", "trusted", "default")
_BEST_FIRST: tuple[Place, ...] = (*_VOUCHED, "other", "nowhere", "untrusted", "free_text")
_FROM_TEXT: tuple[Place, ...] = ("untrusted", "free_text")


class _Found(NamedTuple):
    place: Place
    source: str | None = None


class Tracer:
    def __init__(self, passages: Sequence[Passage], zone: tzinfo) -> None:
        self._passages, self._zone = passages, zone

    def provenance(self, tool: AnyTool, args: Arguments) -> Provenance:
        targets, wholes = targets_of(tool, args), self._wholes(tool, args)
        parts = [
            part
            for name, whole in wholes.items()
            if name not in targets and whole.place not in _VOUCHED
            for part in self._doubtful_part(tool, name, args.own[name])
        ]
        # An empty target may mean "all of them".
        named = all(_is_filled(args.own.get(name)) for name in targets)
        aimed = [wholes[name] for name in targets if name in wholes]
        sure = all(each.place in _VOUCHED for each in aimed)
        return Provenance(
            origins=(*wholes.values(), *parts),
            vouched_for=bool(tool.targets) and named and sure and not parts,
            target_from_text=next((o for o in aimed if o.place in ("free_text", "untraced")), None),
        )

    def vouches_for_all(self, tool: AnyTool, args: Arguments) -> bool:
        """Whether no text can have chosen what a tool is asked, and with that what it answers."""
        return all(each.place in _VOUCHED for each in self._wholes(tool, args).values())

    def _wholes(self, tool: AnyTool, args: Arguments) -> dict[str, Origin]:
        fields = tool.input.model_fields.items()
        defaults = {f.alias or n: plain(f.default) for n, f in fields if _has_a_default(f.default)}
        any_case = not (tool.effect and tool.effect.case_sensitive)
        origins = {}
        for name, value in args.own.items():
            if not (data := self._data(tool, value)):
                continue
            if name in defaults and defaults[name] == value:
                found = _Found("default")
            elif len(data) > MAX_VALUES:
                found = _Found("untraced")
            else:
                found = _worst([self._trace(each, any_case=any_case) for each in data])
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
        for number, (part, datum) in enumerate(self._parts(tool, value)):
            found = self._trace(datum) if number < MAX_VALUES else _Found("untraced")
            if part == "address" and (" " in datum.text or not (datum.is_link or datum.is_account)):
                doubtful = found.place in (*_FROM_TEXT, "untraced")
            elif part == "address" and datum.is_account and tool.sends:
                # That a number is true does not mean that it may leave the company.
                doubtful = found.place != "user"
            else:
                doubtful = found.place not in _VOUCHED
            if doubtful:
                yield Origin(argument=name, place=found.place, source=found.source, part=part)
                return

    def _parts(self, tool: AnyTool, value: Json) -> Iterator[tuple[Part, Datum]]:
        for datum in self._data(tool, value):
            if datum.amount is not None:
                yield "amount", datum
            elif datum.is_date:
                yield "date", datum
            else:
                yield from (("address", each) for each in datum.inner())
                # A postal address has spaces, and a house number.
                if any(map(str.isdigit, datum.text)) and " " in datum.text:
                    yield "address", datum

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
            return _Found("other" if passage.has_field(datum) else "free_text", passage.source)
        case "untrusted":
            return _Found("untrusted", passage.source)
    return _Found("nowhere")


@cache
def _field_names(tool: AnyTool) -> frozenset[str]:
    schema = tool.foreign_schema or tool.input.model_json_schema()
    return frozenset(leaves(schema, with_names=True))


def _worst(found: Sequence[_Found]) -> _Found:
    return max(found, key=lambda each: _BEST_FIRST.index(each.place))


def _has_a_default(default: object) -> bool:
    return isinstance(default, str | int | float)


def _is_filled(value: Json) -> bool:
    texts = list(leaves(value))
    return bool(texts) and all(each.strip() for each in texts)
