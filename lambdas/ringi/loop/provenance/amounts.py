"""The amounts that a text states, as people write them in English and Japanese. Pure."""

import re
from decimal import Decimal

from ringi.loop.provenance.words import stands_alone

_UNITS = {"千": 10**3, "万": 10**4, "億": 10**8}
_DIGITS = r"(?:[1-9]\d{0,2}(?:,\d{3}){1,9}|[1-9]\d{0,39}|0)(?:\.\d{1,20})?"
_AMOUNT = rf"-?{_DIGITS}(?:[千万億]{{1,2}}(?:{_DIGITS})?){{0,3}}"
_CURRENCY = "(?i:yen|jpy|usd|eur)"
# These make another number of the one before them.
_SCALES = r" ?(?:[%百十兆割]|(?i:percent|hundred|thousand|million|billion)\b)"


def amounts_in(text: str) -> set[Decimal]:
    """`text` is normalised. The 100 of `ORD-100`, and the 5 of `5万`, are not amounts."""
    found = re.finditer(rf"{_CURRENCY}?({_AMOUNT}){_CURRENCY}?(?P<scaled>{_SCALES})?", text)
    return {_value(each[1]) for each in found if not each["scaled"] and _is_whole(text, each)}


def as_amount(text: str) -> Decimal | None:
    """The amount, if that is all that the text says, as in `1200`, `¥1,200` or `1200 yen`."""
    found = re.fullmatch(rf"(?:[$¥€£]|{_CURRENCY} ?)?({_AMOUNT})(?:円| ?{_CURRENCY})?", text)
    return _value(found[1]) if found else None


def _is_whole(text: str, found: re.Match[str]) -> bool:
    # The 円 of 5万円 does not continue the number.
    return stands_alone(text, found.start(), found.start() + len(found[0].rstrip("千万億")))


def _value(written: str) -> Decimal:
    total = group = Decimal(0)
    for digits, unit in re.findall(r"([\d,.]+)?([千万億]?)", written):
        number = Decimal(digits.replace(",", "") or 0)
        if unit in ("万", "億"):
            total, group = total + (group + number) * _UNITS[unit], Decimal(0)
        else:
            group += number * _UNITS.get(unit, 1)
    return -(total + group) if written.startswith("-") else total + group
