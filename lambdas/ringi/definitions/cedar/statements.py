"""Split a policy set into its statements, because Cedar's own errors give no line. Pure."""

import re
from dataclasses import dataclass

from ringi.core.errors import DefinitionError

MAX_BYTES = 256 * 1024
MAX_RULES = 500
# Cedar's parser is recursive, and a deep enough expression would end the whole process.
MAX_NESTING = 20
MAX_OPERATORS = 200
_MOST_PROBLEMS_SHOWN = 10
_TOKEN = re.compile(r'//[^\n]*|"(?:[^"\\]|\\.)*"?|&&|\|\||\w+|\S', re.DOTALL)
_OPERATORS = {"&&", "||", "+", "-", "*", ".", "!", "[", "if", "when", "unless"}


@dataclass(frozen=True)
class Problem:
    line: int
    message: str
    # The name in the rule that is at fault. Unlike the message, a caller may be told it.
    subject: str = ""


class InvalidCedar(DefinitionError):
    """`source` is what its author calls the text, such as the name of its file."""

    def __init__(self, source: str, problems: list[Problem]) -> None:
        self.problems = problems
        shown = problems[:_MOST_PROBLEMS_SHOWN]
        super().__init__("\n".join(f"{source}, line {p.line}: {p.message}" for p in shown))


@dataclass(frozen=True)
class Statement:
    line: int
    text: str

    def line_of(self, word: str) -> int:
        """The first line that has this name or string, or else the statement's first line."""
        for token in _TOKEN.finditer(self.text):
            if token[0].strip('"') == word:
                return self.line + self.text.count("\n", 0, token.start())
        return self.line


def normalized(text: str) -> str:
    """Without what an editor on Windows adds, so that a set has one digest on every machine."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def statements_of(text: str, source: str) -> list[Statement]:
    """Raises InvalidCedar for a text that is past a limit."""

    def refusal(position: int, message: str) -> InvalidCedar:
        return InvalidCedar(source, [Problem(text.count("\n", 0, position) + 1, message)])

    try:
        if len(text.encode()) > MAX_BYTES:
            raise refusal(0, f"A policy set can have at most {MAX_BYTES // 1024} KB.")
    except UnicodeEncodeError as error:
        raise refusal(error.start, "This is not valid Unicode.") from None
    spans: list[tuple[int, int]] = []
    start, depth, operators = None, 0, 0
    for token in _TOKEN.finditer(text):
        if (word := token[0]).startswith("//"):
            continue
        start = token.start() if start is None else start
        depth += (word in ("(", "[", "{")) - (word in (")", "]", "}"))
        operators += word in _OPERATORS
        if depth > MAX_NESTING:
            raise refusal(token.start(), f"Brackets can nest at most {MAX_NESTING} deep.")
        if operators > MAX_OPERATORS:
            advice = "Split it, or test a list with […].contains(…)."
            raise refusal(start, f"A rule can have at most {MAX_OPERATORS} operators. {advice}")
        if len(spans) == MAX_RULES:
            raise refusal(start, f"A policy set can have at most {MAX_RULES} rules.")
        if word == ";":
            spans.append((start, token.end()))
            start, depth, operators = None, 0, 0
    if start is not None:
        spans.append((start, len(text.rstrip())))
    return [Statement(text.count("\n", 0, start) + 1, text[start:end]) for start, end in spans]
