"""The amounts that a text states, as people write them in English and Japanese. Pure."""

import re
from decimal import Decimal, localcontext

from ringi.loop.provenance.words import stands_alone

_UNITS = {"千": 10**3, "万": 10**4, "億": 10**8}
_DIGITS = r"(?:[1-9]\d{0,2}(?:,\d{3}){1,9}|[1-9]\d{0,39}|0)(?:\.\d{1,20})?"
_AMOUNT = rf"-?{_DIGITS}(?:[千万億]{{1,2}}(?:{_DIGITS})?){{0,3}}"
_CURRENCY = "(?i:yen|jpy|usd|eur)"
# These make another number of the one before them.
_SCALES = (
    r" ?(?:[%十百千万億兆割銭]|パーセント|セント|ダース|M\b"
    r"|(?i:per ?cent|cents?|pence|dozen|hundred|thousand|grand|mil|million|billion|bn|k)\b)"
)
# So do these of the one after them: a sign, as Japanese accounts write it too, or a bare point.
_SIGN_OR_POINT = r"(?:(?:[\u2212▲△]|マイナス|\b(?i:minus) )[$¥€£]?|(?<!\w)-[$¥€£]|(?<!\.)\.)\Z"
# The 50 of 3百50, and the 200 of 1 200, are parts of another number.
_EARLIER_PART = r"(?:[\d一二三四五六七八九十百千][十百千万億兆] ?|(?<![\w.,/-])\d{1,3} (?=\d{3}\b))"
_LATER_PART = r"(?<![\w.,])\d{1,3} \d{3}\b"
# A tool that takes its amount as a text may well understand ` 9000`, `9e3` or `9.000,00 GBP`.
_ANY_SPELLING = (
    r"\W*(?:[A-Z]{3} )?\d[\d\W_]*(?:[eE][-+]?\d+)?(?:[A-Za-z]{3}|[kKM]|(?:dollar|euro|pound)s?)?\W*"
    r"|[\d,.〇一二三四五六七八九十百千万億兆 ]+(?:円|ドル|ユーロ)"
)
_LONGEST_SPELLING = 200


def amounts_in(text: str) -> set[Decimal]:
    """`text` is normalised. The 100 of `ORD-100`, and the 5 of `5万`, are not amounts."""
    found = re.finditer(rf"{_CURRENCY}?({_AMOUNT}){_CURRENCY}?(?P<scaled>{_SCALES})?", text)
    return {_value(each[1]) for each in found if not each["scaled"] and _is_whole(text, each)}


def as_amount(text: str) -> Decimal | None:
    """The amount, if that is all that the text says, as in `1200`, `¥1,200` or `1200 yen`."""
    found = re.fullmatch(rf"(?:[$¥€£]|{_CURRENCY} ?)?({_AMOUNT})(?:円| ?{_CURRENCY})?", text)
    return _value(found[1]) if found else None


def looks_like_an_amount(text: str) -> bool:
    """Whether it is a number in any spelling, even one whose value is not clear."""
    text = text.strip()
    return len(text) <= _LONGEST_SPELLING and bool(re.fullmatch(_ANY_SPELLING, text))


def _is_whole(text: str, found: re.Match[str]) -> bool:
    start = found.start()
    if re.search(_SIGN_OR_POINT, text[max(0, start - 8) : start]):
        return False
    earlier = re.compile(_EARLIER_PART).finditer(text, max(0, start - 4), start + 4)
    if any(each.end() == start for each in earlier) or re.compile(_LATER_PART).match(text, start):
        return False
    # The 円 of 5万円 does not continue the number.
    return stands_alone(text, found.start(), found.start() + len(found[0].rstrip("千万億")))


def _value(written: str) -> Decimal:
    # With the usual 28 digits, two long account numbers would be rounded to the same one.
    with localcontext(prec=_LONGEST_SPELLING):
        return _sum_of_groups(written)


def _sum_of_groups(written: str) -> Decimal:
    total = group = Decimal(0)
    for digits, unit in re.findall(r"([\d,.]+)?([千万億]?)", written):
        number = Decimal(digits.replace(",", "") or 0)
        if unit in ("万", "億"):
            total, group = total + (group + number) * _UNITS[unit], Decimal(0)
        else:
            group += number * _UNITS.get(unit, 1)
    return -(total + group) if written.startswith("-") else total + group
