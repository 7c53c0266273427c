"""The single values in an argument, and the links, addresses and accounts in those. Pure."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, tzinfo
from decimal import Decimal
from functools import cached_property

from pydantic_core import from_json

from ringi.loop.provenance.amounts import as_amount
from ringi.loop.provenance.dates import Moment, as_moment, is_only_dates, stated_in
from ringi.loop.provenance.words import JAPANESE, SPACED, normalised, squeezed
from ringi.wire.values import Json

# A browser reads evil。com as evil.com.
_TOKEN = rf"(?:{SPACED}|[-.@/:+=?&#%~。])+"
_LINK = rf"://|{SPACED}@{SPACED}|{SPACED}[.。][^\W\d_]{{2}}|^\d+(?:\.\d+){{3}}"
# A host can be in Japanese, and then nothing shows where it ends.
_JAPANESE_TOKEN = r"[-\w.@/:]+"
_JAPANESE_HOST = (
    rf"(?:://|{SPACED}@)(?:{SPACED}{{1,63}}[-.]){{0,9}}{JAPANESE}|{JAPANESE}\.[a-z]{{2}}"
)
# A number in groups, as in (555) 123 4567, and the street of a postal address.
_GROUPED_NUMBER = r"\d+(?:[ ()-]{1,2}\d+)*"
_STREET = (
    r"\b\d{1,5}(?: [A-Z][a-z]+){1,3} (?:St|Street|Rd|Road|Ave|Avenue|Blvd|Lane|Drive|Way)\b"
    r"|\d{1,3}丁目\d{1,4}(?:番地?\d{0,4})?"
)
# So many digits are an account, a card or a telephone number.
_ACCOUNT_DIGITS = 7


@dataclass(frozen=True)
class Datum:
    """One text or number, as the call or the result spells it."""

    spelled: str
    zone: tzinfo
    # It is a target of the type `str`, so version 1.1 is not version 1.10.
    is_name: bool = False

    @cached_property
    def text(self) -> str:
        return normalised(self.spelled)

    @cached_property
    def letters(self) -> str:
        return squeezed(self.spelled)

    @cached_property
    def amount(self) -> Decimal | None:
        if self.is_name and not re.fullmatch("[0-9]+", self.text):
            return None
        return as_amount(self.text)

    @cached_property
    def moment(self) -> Moment | None:
        match as_moment(self.text):
            case datetime() as both:
                local = both
                # 9999-12-31T23:59:59Z often means "never", and has no local time east of UTC.
                with suppress(OverflowError):
                    local = both.astimezone(self.zone) if both.tzinfo else both
                return Moment(local.date(), local.time())
            case date() as day:
                return Moment(day, None)
            case time() as at:
                return Moment(None, at)
        return None

    @property
    def is_date(self) -> bool:
        return self.moment is not None or is_only_dates(self.text)

    @property
    def is_disguised(self) -> bool:
        """Whether it has characters that only look like the ordinary ones, as in `ＯＲＤ`."""
        return self.text.replace(" ", "") != self.spelled.replace(" ", "")

    @property
    def is_link(self) -> bool:
        """A web address, a host or a mail address."""
        return bool(re.search(f"{_LINK}|{_JAPANESE_HOST}", self.text))

    @property
    def is_account(self) -> bool:
        is_fraction = re.fullmatch(r"\d+\.\d+", self.text)
        return len(re.findall(r"\d", self.text)) >= _ACCOUNT_DIGITS and not is_fraction

    @property
    def is_identifier(self) -> bool:
        """One word with a digit or an `@` in it, or a link. Its two ends are plain to see."""
        return " " not in self.text and (self.is_link or bool(re.search(r"\d|@\w", self.text)))

    def inner(self) -> Iterator["Datum"]:
        """The links, addresses, accounts and ids in it."""
        tokens = [each.strip("-.:/?#。") for each in re.findall(_TOKEN, self._undated)]
        runs = re.findall(_JAPANESE_TOKEN, self._undated)
        tokens += (each for each in runs if re.search(_JAPANESE_HOST, each))
        for token in dict.fromkeys(tokens):
            datum = Datum(token, self.zone)
            is_id = datum.is_identifier and datum.amount is None
            if datum.is_link or datum.is_account or is_id:
                yield datum

    def phrases(self) -> Iterator["Datum"]:
        """What may be a postal address or a number in groups. Its ends are only a guess."""
        numbers = (Datum(each, self.zone) for each in re.findall(_GROUPED_NUMBER, self._undated))
        yield from (each for each in numbers if each.is_account and " " in each.text)
        yield from (Datum(each, self.zone) for each in re.findall(_STREET, self._undated))
        if re.search(r"\d", self.text) and re.search(f" |{JAPANESE}", self.text):
            yield self

    @cached_property
    def _undated(self) -> str:
        # A link still works, and a number still reads the same, with a zero-width space in it.
        visible = "".join(each for each in self.text if unicodedata.category(each) != "Cf")
        return stated_in(visible, None, self.zone).rest


def leaves(value: Json, *, with_names: bool = False) -> Iterator[str]:
    """Every text and number in a value. True, false and null name nothing, and are left out."""
    match value:
        case dict():
            for name, item in value.items():
                yield from (name,) if with_names else ()
                yield from leaves(item, with_names=with_names)
        case list():
            for item in value:
                yield from leaves(item, with_names=with_names)
        case bool() | None:
            pass
        case str():
            yield value
        case _:
            yield format(Decimal(str(value)), "f")


def unpacked(value: Json) -> Json:
    """A result as data, if it is JSON inside a text: an MCP server's, or one that was clipped."""
    match value:
        case {"text": str(text)} if len(value) == 1:
            return unpacked(text)
        case {"truncated": True, "start": str(start)}:
            # The last value may be cut short, and must not pass for a whole one.
            no_digits = start.rstrip("0123456789.")
            for marked in (f"{no_digits}…", no_digits):
                with suppress(ValueError):
                    return unpacked(from_json(_utf8(marked), allow_partial="trailing-strings"))
        case str() if value[:1] in ("{", "["):
            with suppress(ValueError):
                return from_json(_utf8(value))
    return value


def _utf8(text: str) -> bytes:
    return text.encode(errors="replace")
