"""Cedar itself: parse, validate and evaluate."""

import bisect
import json
import re
from collections.abc import Sequence
from dataclasses import asdict

import cedarpy

from ringi.definitions.cedar.statements import Problem, Statement
from ringi.definitions.cedar.vocabulary import ACTION, GROUP, USER, Entity
from ringi.wire.values import JsonObject

# What to do about the mistakes that a newcomer to Cedar makes, by a pattern in Cedar's message.
_ADVICE = {
    "unexpected end of input": "Check its brackets, and end it with a semicolon.",
    "unexpected token `(@|permit|forbid)`": "Check that the rule before it ends with a semicolon.",
    "invalid token": 'Write a text in plain double quotes, as in "gold".',
    "optional attribute": "Test for it first, with `has`.",
    "unrecognized (action|entity type) `(Action|Agent|Group|Toolbox|User)": "Begin it with Ringi::",
}


def _advice(error: str) -> str:
    return "".join(f" {text}" for pattern, text in _ADVICE.items() if re.search(pattern, error))


def parsed(statement: Statement) -> JsonObject | Problem:
    """The statement in Cedar's JSON form."""
    try:
        policies = json.loads(cedarpy.policies_to_json_str(statement.text))["staticPolicies"]
    except ValueError as error:
        advice = _advice(str(error))
        return Problem(
            _line_of_the_fault(statement, str(error)), f"Cedar cannot parse this: {error}.{advice}"
        )
    if len(policies) != 1:
        return Problem(statement.line, "This is a template. Write its principal and resource out.")
    policy: JsonObject = policies.popitem()[1]
    return policy


def _line_of_the_fault(statement: Statement, error: str) -> int:
    """Search for the fewest lines of the statement that already give the same error."""
    lines = statement.text.split("\n")
    # Given half a statement, Cedar reports only the missing end, so close each attempt.
    ending = "" if "`;`" in error else "\n;"

    def fails_alike(count: int) -> bool:
        try:
            cedarpy.policies_to_json_str("\n".join(lines[:count]) + ending)
        except ValueError as other:
            return str(other) == error
        return False

    return statement.line + bisect.bisect_left(range(1, len(lines)), True, key=fails_alike)


def type_errors(statements: Sequence[Statement], schema: str) -> dict[int, Problem]:
    """The first error of each statement that does not fit the schema, by its place in the list."""
    problems: dict[int, Problem] = {}
    for error in cedarpy.validate_policies(_joined(statements), schema).errors:
        if not error.policy_id:
            raise ValueError(f"Cedar refused the generated schema: {error.error}")
        statement = statements[number := _number(error.policy_id)]
        message = re.sub(r"^for policy `\w+`, ", "", error.error)
        named = re.search(r'([\w-]+)"?\]?`', message)
        line = statement.line_of(named[1]) if named else statement.line
        advice = _advice(message)
        problems.setdefault(number, Problem(line, f"{message[:1].upper()}{message[1:]}.{advice}"))
    return problems


class Program:
    """Statements that all permit or all forbid, parsed once.

    The two kinds are kept apart because Cedar lists no `permit` once a `forbid` has matched.
    """

    def __init__(self, statements: Sequence[Statement]) -> None:
        self._policies = cedarpy.PolicySet.from_str(_joined(statements))
        self._count = len(statements)

    def run(
        self, user: JsonObject, groups: Sequence[str], tool: str, on: Entity, context: JsonObject
    ) -> tuple[list[int], list[int]]:
        """The places of the statements that match, and of those that could not be evaluated."""
        principal = {"type": USER, "id": user["id"]}
        parents = [{"type": GROUP, "id": group} for group in groups]
        request = {
            "principal": principal,
            "action": {"type": ACTION, "id": tool},
            "resource": asdict(on),
            "context": context,
        }
        entities = [{"uid": principal, "attrs": user, "parents": parents}]
        result = cedarpy.is_authorized(request, self._policies, entities)
        errors = result.diagnostics.errors
        named = [re.match(r"error while evaluating policy `(\w+)`", error) for error in errors]
        if result.decision is cedarpy.Decision.NoDecision or not all(named):
            return [], list(range(self._count))
        failed = sorted(_number(each[1]) for each in named if each)
        return sorted(map(_number, result.diagnostics.reasons)), failed


def _joined(statements: Sequence[Statement]) -> str:
    return "\n".join(statement.text for statement in statements)


def _number(policy_id: str) -> int:
    return int(policy_id.removeprefix("policy"))
