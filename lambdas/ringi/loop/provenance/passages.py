"""One piece of what a model has read or written, and how a value can be in it. Pure."""

from dataclasses import dataclass
from datetime import date, tzinfo
from decimal import Decimal
from functools import cached_property
from typing import Literal

from ringi.loop.provenance.amounts import amounts_in
from ringi.loop.provenance.dates import Moment, Stated, stated_in
from ringi.loop.provenance.values import Datum, leaves
from ringi.loop.provenance.words import holds_whole, normalised, squeezed
from ringi.wire.values import Json

Author = Literal[
    # A signed-in person typed it.
    "user",
    # The result of a tool that declares `trusted`, `untrusted`, or neither.
    "trusted",
    "untrusted",
    "undeclared",
    # A delegate's answer or a summary. A model wrote it from text that is no longer here to see.
    "retold",
    # The application or an approver supplied it. It steers nothing, and vouches for nothing.
    "given",
    "model",
]
# A shorter value turns up inside other words by chance.
_DISTINCTIVE_LETTERS = 5
# A longer field is free text, and is not parsed as one value.
_LONGEST_FIELD = 300


@dataclass(frozen=True)
class Passage:
    author: Author
    source: str | None
    content: Json
    zone: tzinfo
    # The day on which it was written, for a date with no year.
    today: date | None = None

    def states(self, datum: Datum, *, any_case: bool = True) -> bool:
        """Whether its text has the value whole, in any usual spelling of a date or an amount."""
        if datum.is_disguised and datum.spelled not in self._spelled:
            return False
        if datum.moment and self._dated.holds(datum.moment):
            return True
        if datum.amount is not None:
            return datum.amount in self._amounts
        is_there = datum.text.casefold() in self._folded
        return is_there and holds_whole(self._text, datum.text, any_case=any_case)

    def has_field(self, datum: Datum) -> bool:
        """Whether the value is all of one field."""
        return datum.spelled in self._fields or bool({datum.amount, datum.moment} & self._parsed)

    def has_field_like(self, datum: Datum) -> bool:
        """Whether the value is all of one field, apart from its case and its punctuation."""
        return self.has_field(datum) or datum.letters in self._fields_letters

    def vouches_for(self, datum: Datum) -> bool:
        """A trusted result holds a value as a field. One that is all text can also state it."""
        if self.has_field(datum) or not isinstance(self.content, str):
            return self.has_field(datum)
        # Nothing shows where a name ends in a text, so a name must be a field.
        return bool(datum.is_identifier or datum.moment) and self.states(datum, any_case=False)

    def mentions(self, datum: Datum) -> bool:
        """Whether a model could have taken the value from it, by respelling it if need be."""
        if len(datum.letters) >= _DISTINCTIVE_LETTERS and datum.letters in self._letters:
            return True
        # A short Japanese name has no spaces around it.
        if not datum.text.isascii() and datum.text in self._text:
            return True
        return self.has_field(datum) or self.states(Datum(datum.text, self.zone))

    @cached_property
    def _fields(self) -> set[str]:
        return set(leaves(self.content, with_names=True))

    @cached_property
    def _fields_letters(self) -> set[str]:
        return {squeezed(each) for each in self._fields if len(each) < _LONGEST_FIELD} - {""}

    @cached_property
    def _parsed(self) -> set[Decimal | Moment]:
        data = [Datum(each, self.zone) for each in self._fields if len(each) < _LONGEST_FIELD]
        found = {each.amount for each in data} | {each.moment for each in data}
        return {each for each in found if each is not None}

    @cached_property
    def _spelled(self) -> str:
        return "\n".join(leaves(self.content, with_names=True))

    @cached_property
    def _text(self) -> str:
        return normalised(self._spelled)

    @cached_property
    def _folded(self) -> str:
        return self._text.casefold()

    @cached_property
    def _letters(self) -> str:
        return squeezed(self._spelled)

    @cached_property
    def _dated(self) -> Stated:
        return stated_in(self._text, self.today, self.zone)

    @cached_property
    def _amounts(self) -> set[Decimal]:
        return amounts_in(self._dated.rest)
