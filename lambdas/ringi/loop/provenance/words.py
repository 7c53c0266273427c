"""Whether a text holds a value whole, and not as a part of a longer one. Pure.

Where it cannot tell, it answers no. That costs an approval, and a wrong yes could cost a payment.
"""

import re
import unicodedata

# Japanese has no spaces, so a word ends where the script changes.
_NOUN = "\u3005\u3006\u30a1-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_HIRAGANA = "\u3041-\u309f"
JAPANESE = f"[{_NOUN}{_HIRAGANA}]"
# A letter or a digit of any script that is written with spaces, or an accent on one.
SPACED = rf"(?:(?![{_NOUN}{_HIRAGANA}])[\w\u0300-\u036f])"
# Between two letters or digits, these continue an address, a link or an id.
_JOINER = r"[-.@/+=?&#%~\\\u2010-\u2015\u2212\u30fc]"
# These do so in Japanese too, as in the path /共有/経理.
_PATH_MARK = r"[-/\\_]"

_GOES_ON = rf"(?:{_JOINER}|:){{0,3}}{SPACED}|['’](?!s\b){SPACED}|://|(?<=\d),\d"
_COMES_FROM = rf"(?:{SPACED}(?:{_JOINER}{{0,3}}|['’]|://)|\d[,:](?=\d)|[-+](?=\d))"
_HONORIFIC = "[様殿氏君宛]"
_PARTICLE = "さん|さま|くん|ちゃん|から|[にへをはがとの](?![ぁ-ゖ])"
_CAPITALISED = "[A-Z][a-z]+"
# An IBAN or a card number is written in groups of four.
_GROUPS = r"(?<![\w./-])[A-Z0-9]{2}\d\d(?: \d{4}(?![\w/-])){2,}(?: \d{1,3}(?![\w/-]|[.,]\d))?"
_ASCII_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}
# No neighbour further away than this changes the answer.
_REACH = 40


def normalised(text: str) -> str:
    """The text with its full-width letters narrowed, and its grouped numbers closed up."""
    return re.sub(_GROUPS, lambda found: found[0].replace(" ", ""), _narrowed(text), flags=re.ASCII)


def squeezed(text: str) -> str:
    """Only the letters and digits, to recognise a value however it was respelled."""
    return re.sub(r"[\W_]", "", _narrowed(text).casefold())


def _narrowed(text: str) -> str:
    # Normalising a run of accents takes quadratic time, so break long runs up, as UAX #15 does.
    in_runs = re.sub(r"(?:[^\w\0-\x7f]|[\uff9e\uff9f]){30}", "\\g<0>\u034f", text)
    return unicodedata.normalize("NFKC", in_runs)


def holds_whole(text: str, value: str, *, any_case: bool = True) -> bool:
    """Both are `normalised`. Case is ignored for A to Z alone, and never in a link's path."""
    if not value.strip():
        return False
    folds = any_case and "/" not in value
    searched, sought = (each.translate(_ASCII_LOWER) if folds else each for each in (text, value))
    start = searched.find(sought)
    while start >= 0:
        if stands_alone(text, start, start + len(value)):
            return True
        start = searched.find(sought, start + 1)
    return False


def stands_alone(text: str, start: int, end: int) -> bool:
    found, before, after = (
        text[start:end],
        text[max(0, start - _REACH) : start],
        text[end : end + _REACH],
    )
    return not (_continues_before(before, found) or _continues_after(found, after))


def _continues_before(before: str, found: str) -> bool:
    first = found[0]
    if re.search(rf"\w{_PATH_MARK}\w\Z", before[-2:] + first):
        return True
    # One colon ends a label, as in "to:bob". Several join a name, as in an ARN.
    if re.search(r"[!-~]:\Z", before) and (":" in found or re.search(r":[\w/.-]*:\Z", before)):
        return not re.match(r"\w+://", found)
    # 太郎 is a part of 山田 太郎, and 商事 of ABC商事.
    if re.match(f"[{_NOUN}]", first):
        return bool(re.search(rf"(?:[{_NOUN}] ?|{SPACED})\Z", before))
    if re.match(f"[{_HIRAGANA}]", first):
        return bool(re.search(rf"[{_NOUN}{_HIRAGANA}]\Z", before))
    # "Baker" is a part of "to Sarah Baker". The first word of a sentence has a capital anyway.
    if re.match(_CAPITALISED, found) and re.search(rf"[a-z,'\"‘“] ?\b{_CAPITALISED} \Z", before):
        return True
    return bool(re.search(rf"{_COMES_FROM}.\Z", before + first, re.DOTALL))


def _continues_after(found: str, after: str) -> bool:
    last = found[-1]
    if re.match(rf"{_PATH_MARK}\w|\.[a-z]", after):
        return True
    if re.match(f"[{_NOUN}]", last):
        return bool(re.match(rf" ?(?!{_HONORIFIC})[{_NOUN}]|{SPACED}", after))
    if found.isalpha() and re.match(rf"(?!{_HONORIFIC})[{_NOUN}]", after):
        return True
    if re.match(f"[{_HIRAGANA}]", last):
        return bool(re.match(rf"(?!{_HONORIFIC}|{_PARTICLE})[{_NOUN}{_HIRAGANA}]", after))
    if re.search(rf"\b{_CAPITALISED}\Z", found[-_REACH:]) and re.match(f" {_CAPITALISED}", after):
        return True
    return bool(re.match(rf".(?:{_GOES_ON})", last + after, re.DOTALL))
