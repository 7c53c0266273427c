"""Write CSV that a spreadsheet reads as it was meant. Pure."""

import re
import unicodedata

from ringi.core import escapes

# Without this mark, Excel in Japan reads UTF-8 as Shift JIS.
BYTE_ORDER_MARK = "\ufeff"
# Excel moves the rest of a longer cell to a new row.
MAX_CELL_CHARACTERS = 32_767
_CUT = " [cut: too long for a cell]"
# A spreadsheet rounds a number that has more digits.
_EXACT_DIGITS = 15

_MONTH = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?"
    "|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?"
)
# What a spreadsheet would turn into a number, a date, a time, a truth value or an error.
_CONVERTED = re.compile(
    rf"true|false|#.*|(?=.*\d)([\d\s.,:/()%$¥€£\\年月日時分秒-]|(?<=\d)e[+-]?\d|[ap]m|{_MONTH})+"
    r"|(令和|平成|昭和|[rhs])\d+[-./年]\d+[-./月]\d+日?"
)
_LONGEST_CONVERTED = 400
# Where the list separator is a semicolon, Excel starts a cell after each one, even inside quotes.
_FORMULA_AFTER_SEMICOLON = re.compile(r';(?="*[-=+@−＝＋－＠])')


def without_formula(text: str) -> str:
    """Excel in Japan also takes a full-width ＝ for the start of a formula."""
    text = _FORMULA_AFTER_SEMICOLON.sub(";'", escapes.line(text))
    is_formula = _plain(text).startswith(("=", "+", "-", "@", "−"))
    return f"'{text}" if is_formula else text


def text_cell(text: str) -> str:
    """Text that stays text. 00123 would lose its zeros, and 1-2 would become a date."""
    cell = without_formula(text)
    if len(cell) <= _LONGEST_CONVERTED and _CONVERTED.fullmatch(_plain(cell)):
        return f"'{cell}"
    # Excel counts in UTF-16 units.
    units = cell.encode("utf-16-le")
    if len(units) <= 2 * MAX_CELL_CHARACTERS:
        return cell
    return units[: 2 * (MAX_CELL_CHARACTERS - len(_CUT))].decode("utf-16-le", "ignore") + _CUT


def number_cell(number: float) -> str:
    """A number that can be summed, unless a spreadsheet would change its digits."""
    is_exact = isinstance(number, float) or abs(number) < 10**_EXACT_DIGITS
    return str(number) if is_exact else f"'{number}"


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().lower()
