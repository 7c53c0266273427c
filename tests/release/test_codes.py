"""Ringi makes only the codes that it declares, and reads any code that was stored."""

import ast
from pathlib import Path
from typing import get_args

import ringi
from ringi import Caller
from ringi.core import errors
from ringi.gate.calls.results import Result
from ringi.gate.runs.record import Run
from ringi.loop.answers import answer, notices
from ringi.wire.codes import PROBLEM_CODES, CallError, RunReason

# Each takes any text as its code, so mypy would not check a code that was written in the call.
TAKE_ANY_CODE = {"ToolError", "PreconditionFailed", "Unavailable", "Refused"}


def test_no_code_is_written_where_mypy_cannot_check_it():
    unchecked = []
    for file in Path(ringi.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            match node:
                case ast.Call(ast.Name(kind), [ast.Constant(code), *_]) if kind in TAKE_ANY_CODE:
                    unchecked.append(code)
                case ast.Call(ast.Name("Result"), _, named):
                    written = (each.value for each in named if each.arg == "error")
                    unchecked += [each.value for each in written if isinstance(each, ast.Constant)]
    # Only the model is told these. The API leaves out the error of a pending call.
    # `too_soon` only interrupts a step's check, which the gate then runs again.
    assert sorted(unchecked) == [
        "pending",
        "too_soon",
        "unknown_whether_done",
        "unknown_whether_sent",
    ]


def test_each_kind_of_problem_takes_the_codes_that_are_listed_for_its_status():
    kinds = [kind for kind in errors.Problem.__subclasses__() if kind.__module__ == errors.__name__]
    assert len(kinds) == 8
    for kind in kinds:
        [taken] = get_args(kind.__orig_bases__[0])
        assert PROBLEM_CODES[kind.status] in (taken, *get_args(taken))


def test_the_answer_explains_only_codes_that_exist():
    assert set(answer._WHY) <= set(get_args(RunReason))
    assert set(notices._DENIALS) <= set(get_args(CallError))


def test_a_record_keeps_a_code_of_a_later_release():
    result = Result.model_validate({"outcome": "denied", "error": "added_later"})
    assert result.but(message="No.").error == "added_later"
    run = Run.model_validate(
        {
            **dict.fromkeys(("id", "root_id", "agent", "execution"), "r"),
            "caller": Caller(tenant="acme", user="hanako"),
            "created_at": 0,
            "due_at": 0,
            "reason": "added_later",
            "leaving": {"status": "failed", "reason": "added_later", "detail": None, "by": None},
        }
    )
    assert run.but(due_at=1.0).reason == run.leaving.reason == "added_later"
