"""What a set's rules could read of each tool when it was published, and what they have lost. Pure.

Cedar cannot tell a tool that never had an argument from one that has renamed it: `has` is false for
both. Only a comparison with the tools as they were shows that a rule has stopped applying.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ringi.definitions.cedar.rules import CedarRule
from ringi.definitions.cedar.shapes import Trail
from ringi.definitions.cedar.statements import Problem
from ringi.definitions.cedar.vocabulary import Vocabulary, path_of, request_shape
from ringi.definitions.tools.tool import AnyTool

# The arguments and facts of one tool that rules read, each with its enum's values if it has any.
Readable = dict[str, list[str]]
# By tool. It has every tool, so that a later one can be told from one that no rule read.
Footing = dict[str, Readable]


@dataclass(frozen=True)
class Lapse:
    """A rule that is still valid, but may no longer see in this tool what it was written to see."""

    rule: CedarRule
    tool: str
    problem: Problem


def footing_of(rules: Sequence[CedarRule], vocabulary: Vocabulary) -> Footing:
    return {
        name: _readable(tool, {t for rule in rules if rule.is_for(name) for t in rule.trails})
        for name, tool in vocabulary.tools.items()
    }


def lapses_since(then: Footing, rules: Sequence[CedarRule], vocabulary: Vocabulary) -> list[Lapse]:
    now = footing_of(rules, vocabulary)
    gone = [name for name in then if name not in now]
    lapses = []
    for rule in rules:
        for tool in filter(rule.is_for, now):
            # A new tool may be one that is gone, under another name.
            formerly = [tool] if tool in then else filter(rule.is_for, gone)
            losses = ((old, *e) for old in formerly for e in _lost(rule, then[old], now[tool]))
            if loss := next(losses, None):
                lapses.append(Lapse(rule, tool, _problem(rule, tool, *loss)))
    return lapses


def _readable(tool: AnyTool, trails: set[Trail]) -> Readable:
    shapes = ((t, request_shape(tool).at(t)) for t in trails if _is_the_tools_own(t))
    return {path_of(t): sorted((shape.element or shape).choices) for t, shape in shapes if shape}


def _is_the_tools_own(trail: Trail) -> bool:
    return len(trail) > 2 and trail[:2] in (("context", "input"), ("context", "facts"))


def _lost(rule: CedarRule, then: Readable, now: Readable) -> Iterator[tuple[str, str]]:
    """Each as the word to look for in the rule's text, and as a person is told of it."""
    if not then:
        return
    for trail in rule.trails:
        if (path := path_of(trail)) in then and path not in now:
            yield trail[-1], path
    matched = [
        (trail, text)
        for trail, pattern in rule.patterns
        for text in filter(pattern.match, then.get(path_of(trail), ()))
    ]
    for trail, text in [*rule.comparisons, *matched]:
        if _can_be(then, path := path_of(trail), text) and not _can_be(now, path, text):
            yield text, f"{path} == {json.dumps(text, ensure_ascii=False)}"


def _can_be(readable: Readable, path: str, text: str) -> bool:
    return path in readable and (not readable[path] or text in readable[path])


def _problem(rule: CedarRule, tool: str, formerly: str, word: str, lost: str) -> Problem:
    message = f'The rule "{rule.name}" tests {lost}, which '
    if tool == formerly:
        message += f"{tool} no longer has."
    else:
        message += f"{formerly} had. That tool is gone, and the new tool {tool} does not have it."
    return Problem(rule.statement.line_of(word), message, lost)
