"""Say what is wrong with a value that pydantic refused."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from ringi.wire.text import Text

MAX_PROBLEMS = 5

# By pydantic's type of error. The blanks are filled from the error's context.
_JAPANESE = {
    "missing": "入力が必要です",
    "extra_forbidden": "この項目は指定できません",
    "greater_than": "{gt} より大きい値にしてください",
    "greater_than_equal": "{ge} 以上にしてください",
    "less_than": "{lt} より小さい値にしてください",
    "less_than_equal": "{le} 以下にしてください",
    "multiple_of": "{multiple_of} の倍数にしてください",
    "string_too_short": "{min_length} 文字以上にしてください",
    "string_too_long": "{max_length} 文字以内にしてください",
    "string_pattern_mismatch": "{pattern} の形式にしてください",
    "too_short": "{min_length} 個以上にしてください",
    "too_long": "{max_length} 個以内にしてください",
    "literal_error": "次のいずれかにしてください: {expected}",
    "enum": "次のいずれかにしてください: {expected}",
    # A developer's own validator wrote these.
    "value_error": "{error}",
    "assertion_error": "{error}",
}
# For the errors about a value's type, by their first word, as in `int_type` and `int_parsing`.
_KINDS = {
    "int": "整数",
    "float": "数値",
    "decimal": "数値",
    "string": "文字列",
    "bool": "true か false",
    "date": "日付",
    "datetime": "日時",
    "list": "リスト",
    "dict": "オブジェクト",
    "model": "オブジェクト",
}


def describe(error: ValidationError) -> str:
    return describe_problems(error.errors(include_input=False, include_url=False))


def describe_in_both_languages(error: ValidationError) -> Text:
    problems = error.errors(include_input=False, include_url=False)[:MAX_PROBLEMS]
    japanese = [{**problem, "msg": _in_japanese(problem)} for problem in problems]
    return Text(en=describe_problems(problems), ja=describe_problems(japanese))


def describe_problems(problems: Sequence[Mapping[str, Any]]) -> str:
    """Names each field and its fault, without repeating its value."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))[:100]}: {problem['msg']}".removeprefix(": ")
        for problem in problems[:MAX_PROBLEMS]
    )


def _in_japanese(problem: Mapping[str, Any]) -> str:
    kind, _, fault = problem["type"].partition("_")
    if kind in _KINDS and fault.startswith(("type", "parsing", "from_")):
        return f"{_KINDS[kind]}で入力してください"
    try:
        return _JAPANESE[problem["type"]].format(**problem.get("ctx", {}))
    except KeyError:
        return f"値が正しくありません（{problem['msg']}）"
