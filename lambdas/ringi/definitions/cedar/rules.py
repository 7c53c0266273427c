"""One Cedar rule: what it reads, what it asks for, and whether that fits the tools. Pure."""

import difflib
import fnmatch
import glob
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ringi.core.errors import DefinitionError
from ringi.definitions.cedar.shapes import Trail
from ringi.definitions.cedar.statements import Problem, Statement
from ringi.definitions.cedar.vocabulary import (
    ACTION,
    AGENT,
    GROUP,
    TOOLBOX,
    USER,
    Entity,
    Vocabulary,
    request_shape,
)
from ringi.definitions.tools.reviews import Review
from ringi.definitions.tools.tool import AnyTool, anyone
from ringi.wire.text import Text
from ringi.wire.values import Json, JsonObject

ROUTE = "route:"
RULE_NAME = r"\w[\w .-]{0,63}"
MAX_REASON_LENGTH = 500
_ANNOTATIONS = ("id", "review", "approvers", "reason", "reason_ja")
_FACTS = ("context", "facts")
_TYPES = {"principal": (USER,), "action": (ACTION,), "resource": (AGENT, TOOLBOX)}
_EXAMPLES = {
    "principal": f'principal in {GROUP}::"…", or principal == {USER}::"…"',
    "action": f'action == {ACTION}::"…"',
    "resource": f'resource == {AGENT}::"…", or resource == {TOOLBOX}::"…"',
}


@dataclass(frozen=True, eq=False)
class CedarRule:
    statement: Statement
    # The statement in Cedar's JSON form.
    tree: JsonObject

    @cached_property
    def notes(self) -> dict[str, str]:
        return {name: text or "" for name, text in self.tree.get("annotations", {}).items()}

    @property
    def name(self) -> str:
        return self.notes.get("id", f"line {self.statement.line}")

    @property
    def forbids(self) -> bool:
        return bool(self.tree["effect"] == "forbid")

    @property
    def asks_for_review(self) -> bool:
        return "review" in self.notes

    @property
    def meaning(self) -> JsonObject:
        """Equal for two rules that decide alike, however they are named, worded and laid out."""
        asked = {name: self.notes.get(name) for name in ("review", "approvers")}
        return self.tree | {"annotations": asked}

    @property
    def is_unconditional(self) -> bool:
        scopes = (self.tree[part]["op"] for part in ("principal", "resource"))
        return not self.tree["conditions"] and all(op == "All" for op in scopes)

    @cached_property
    def actions(self) -> list[str] | None:
        """The tools that its scope names. None if it is for every tool."""
        scope = self.tree["action"]
        return None if scope["op"] == "All" else [each.id for each in _entities(scope)]

    def is_for(self, tool: str) -> bool:
        return self.actions is None or tool in self.actions

    @cached_property
    def entities(self) -> list[Entity]:
        return _entities([held for part, held in self.tree.items() if part != "annotations"])

    @cached_property
    def trails(self) -> list[Trail]:
        """Each value that it reads, or tests for with `has`."""
        return list(dict.fromkeys(_trails(self.tree["conditions"])))

    @cached_property
    def comparisons(self) -> list[tuple[Trail, str]]:
        return list(_comparisons(self.tree["conditions"]))

    @cached_property
    def patterns(self) -> list[tuple[Trail, re.Pattern[str]]]:
        """Each value that it tests with `like`, and the pattern."""
        tests = (node["like"] for node in _objects(self.tree["conditions"]) if "like" in node)
        return [
            (trail, _expression(each["pattern"]))
            for each in tests
            if (trail := _trail(each.get("left")))
        ]

    def facts_read(self, tool: AnyTool) -> set[str]:
        declared = request_shape(tool).fields["context"].fields["facts"].fields
        reaching = [t[2:3] for t in self.trails if t[:2] == _FACTS[: len(t)]]
        return {name for name in declared if () in reaching or (name,) in reaching}

    def reason(self, default: Text) -> str | Text:
        english, japanese = self.notes.get("reason"), self.notes.get("reason_ja")
        if english and japanese:
            return Text(en=english, ja=japanese)
        return english or japanese or default

    def review(self, vocabulary: Vocabulary) -> Review:
        """What its `@review` asks for. Raises DefinitionError."""
        wanted, count = self.notes["review"], self.notes.get("approvers", "1")
        if not re.fullmatch(r"[1-9][0-9]?", count):
            raise DefinitionError('@approvers takes a number of people, as in @approvers("2").')
        if wanted in vocabulary.routes:
            raise DefinitionError(f'{wanted} is a route. Write @review("{ROUTE}{wanted}").')
        reason = self.reason(
            Text(
                en=f'The rule "{self.name}" asks for a review.',
                ja=f"ルール「{self.name}」により、承認が必要です。",
            )
        )
        if not wanted.startswith(ROUTE):
            return Review(reason, group=wanted or None, approvers=int(count))
        if not (route := vocabulary.routes.get(name := wanted.removeprefix(ROUTE))):
            known = ", ".join(vocabulary.routes) or "none"
            raise DefinitionError(f"There is no route {name!r}. The policy's routes are: {known}.")
        return Review(reason, route=route, approvers=int(count))

    def problem(self, vocabulary: Vocabulary) -> Problem | None:
        """A fault that Cedar's own validation lets through."""
        faults = (
            *self._faults_of_annotations(vocabulary),
            *self._faults_of_names(vocabulary),
            *self._faults_of_trails(vocabulary),
            *self._faults_of_choices(vocabulary),
            *self._faults_of_types(),
        )
        if not faults:
            return None
        word, message = faults[0]
        return Problem(self.statement.line_of(word), message, word)

    def _faults_of_annotations(self, vocabulary: Vocabulary) -> Iterator[tuple[str, str]]:
        for name, text in self.notes.items():
            meant = difflib.get_close_matches(name.lower(), _ANNOTATIONS, 1, 0.8)
            if name not in _ANNOTATIONS and meant:
                yield name, f"Ringi does not know @{name}. Write @{meant[0]}."
            if name.startswith("reason") and not (text.strip() and len(text) <= MAX_REASON_LENGTH):
                yield name, f"@{name} takes 1 to {MAX_REASON_LENGTH} characters."
        if not re.fullmatch(RULE_NAME, self.name):
            yield "id", "@id takes 1 to 64 letters, digits, spaces, dots or hyphens."
        if not self.asks_for_review:
            if "approvers" in self.notes:
                yield "approvers", "@approvers needs @review."
            return
        if not self.forbids:
            yield "review", "@review belongs on a forbid. On a permit it would ask nobody."
        try:
            unnamed = [s.name for s in self.review(vocabulary).route or () if not s.group]
        except DefinitionError as error:
            yield "review", str(error)
            return
        for tool in filter(None, map(vocabulary.tools.get, self.actions or ())):
            if tool.why_it_cannot_wait:
                yield tool.name, tool.why_it_cannot_wait
            if unnamed and (not tool.declares_check or tool.check is anyone):
                yield tool.name, f"{tool.name} needs a check that names the people of {unnamed[0]}."

    def _faults_of_names(self, vocabulary: Vocabulary) -> Iterator[tuple[str, str]]:
        for entity in self.entities:
            if entity.type == ACTION and entity.id not in vocabulary.tools:
                known = ", ".join(vocabulary.tools)
                yield entity.id, f"There is no tool {entity.id!r}. The tools are: {known}."
            if entity.type in (AGENT, TOOLBOX) and entity not in vocabulary.resources:
                known = ", ".join(f'{each.type}::"{each.id}"' for each in vocabulary.resources)
                yield entity.id, f"The resource is never {entity.id!r}. It can be: {known}."
        if any("hasTag" in node for node in _objects(self.tree["conditions"])):
            yield "hasTag", 'Nothing has tags. Test a group: principal in Ringi::Group::"…".'

    def _faults_of_trails(self, vocabulary: Vocabulary) -> Iterator[tuple[str, str]]:
        """To Cedar, `has` with a misspelt or renamed name is valid, and is simply never true."""
        tools = [tool for name, tool in vocabulary.tools.items() if self.is_for(name)]
        for trail in self.trails:
            shapes = {tool.name: request_shape(tool).at(trail) for tool in tools}
            lacking = [name for name, shape in shapes.items() if not shape]
            if lacking and (self.actions or len(lacking) == len(tools)):
                whose = f"A call of {lacking[0]} has no" if self.actions else "No call has"
                argument = ("context", "input", trail[-1])
                meant = any(request_shape(tool).at(argument) for tool in tools)
                advice = f" Did you mean {'.'.join(argument)}?" * (meant and argument != trail)
                yield trail[-1], f"{whose} {'.'.join(trail)}.{advice}"
            for name, shape in shapes.items():
                if shape and shape.kind == "untyped":
                    yield trail[-1], f"{'.'.join(trail)} of {name} has no single Cedar type."

    def _faults_of_choices(self, vocabulary: Vocabulary) -> Iterator[tuple[str, str]]:
        """A comparison with a misspelt or renamed value of an enum is never true either."""
        tools = [tool for name, tool in vocabulary.tools.items() if self.is_for(name)]
        for trail, text in self.comparisons:
            if (choices := _choices(tools, trail)) and text not in choices:
                known = ", ".join(choices)
                yield text, f"{'.'.join(trail)} is never {text!r}. It can be: {known}."
        for trail, pattern in self.patterns:
            if (choices := _choices(tools, trail)) and not any(map(pattern.match, choices)):
                known = ", ".join(choices)
                yield "like", f"{'.'.join(trail)} never matches its pattern. It can be: {known}."

    def _faults_of_types(self) -> Iterator[tuple[str, str]]:
        """Cedar lets a user be compared with a group, or an action with a text. Neither matches."""
        for operator, one, other in _operands(self.tree["conditions"], ("==", "!=", "in")):
            if (variable := one.get("Var")) not in _TYPES:
                continue
            types = _TYPES[variable] + (GROUP,) * (variable == "principal" and operator == "in")
            for value in (e["Value"] for e in other.get("Set", [other]) if "Value" in e):
                if not any(entity.type in types for entity in _entities(value)):
                    yield operator, f"This is never the {variable}. Write {_EXAMPLES[variable]}."


def _choices(tools: list[AnyTool], trail: Trail) -> list[str]:
    """Every text that the value can be in these tools. Empty unless it is an enum in each."""
    shapes = filter(None, (request_shape(tool).at(trail) for tool in tools))
    choices = [(shape.element or shape).choices for shape in shapes]
    return sorted(frozenset[str]().union(*choices)) if all(choices) else []


def _expression(pattern: list[Json]) -> re.Pattern[str]:
    parts = (glob.escape(each["Literal"]) if isinstance(each, dict) else "*" for each in pattern)
    return re.compile(fnmatch.translate("".join(parts)))


def _operands(
    tree: Json, operators: tuple[str, ...]
) -> Iterator[tuple[str, JsonObject, JsonObject]]:
    """Each use of these operators with its two sides. All but `in` come both ways round."""
    for node, operator in itertools.product(_objects(tree), operators):
        match node.get(operator):
            case {"left": left, "right": right}:
                yield operator, left, right
                if operator != "in":
                    yield operator, right, left


def _comparisons(tree: Json) -> Iterator[tuple[Trail, str]]:
    """Each value that is compared with a written text, or with a list of them, and that text."""
    operators = ("==", "!=", "contains", "containsAll", "containsAny")
    for _, one, other in _operands(tree, operators):
        if trail := _trail(one):
            written = (each.get("Value") for each in other.get("Set", [other]))
            yield from ((trail, text) for text in written if isinstance(text, str))


def _objects(tree: Json) -> Iterator[JsonObject]:
    waiting = [tree]
    while waiting:
        if isinstance(node := waiting.pop(), dict):
            yield node
        if isinstance(node, dict | list):
            waiting += reversed(node.values() if isinstance(node, dict) else node)


def _entities(tree: Json) -> list[Entity]:
    found = (node for node in _objects(tree) if node.keys() == {"type", "id"})
    return [Entity(**node) for node in found if isinstance(node["id"], str)]


def _trails(tree: Json) -> Iterator[Trail]:
    waiting = [tree]
    while waiting:
        if trail := _trail(node := waiting.pop()):
            yield trail
        elif isinstance(node, dict | list):
            waiting += reversed(node.values() if isinstance(node, dict) else node)


def _trail(node: Json) -> Trail | None:
    match node:
        case {"Var": str(variable)}:
            return (variable,)
        case {".": {"left": left, "attr": names}} | {"has": {"left": left, "attr": names}}:
            start = _trail(left)
            return start and (*start, *([names] if isinstance(names, str) else names))
    return None
