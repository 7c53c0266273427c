"""What a release has made public stays so. surface.txt may gain names, and never lose one."""

import ast
import itertools
import re
from pathlib import Path

import pytest

import ringi
from tests.release.surface import MODULES, ROOT, surface

HERE = Path(__file__).parent
# Two names of OpenAPI schemas. No response changed with them, and the changelog has the step.
WITHDRAWN = {"body Items_ApprovalView_: items next", "body ResponseValidationError: detail"}


def in_the_manual():
    """Only the pages that people write count, since docs/reference lists every name anyway."""
    manual = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", manual, re.S))
    return set(re.findall(r"\w+", code)) | set(re.findall(r"--[\w-]+", code))


def test_names_routes_flags_and_settings_are_the_pinned_ones():
    assert surface() == (HERE / "surface.txt").read_text().splitlines()


def parts_of(line):
    """What a line of a surface is about, and the arguments, fields, values or flags that it has."""
    if line.startswith(("GET ", "POST ", "PUT ", "DELETE ")):
        method, path, *parameters = line.split()
        return f"{method} {path}", parameters
    subject, *rest = re.split(r"\(|: | (?=--)", line, maxsplit=1)
    return subject, re.findall(r"[^\s,()]+", "".join(rest))


def positional(line):
    """The arguments that a caller may pass by their order."""
    names = parts_of(line)[1] if "(" in line else []
    return list(itertools.takewhile(lambda name: not name.startswith("*"), names))


@pytest.mark.parametrize("file", sorted(HERE.glob("surface_*.txt")), ids=lambda file: file.name)
def test_nothing_that_a_release_made_public_is_gone(file):
    today = {parts_of(line)[0]: line for line in (HERE / "surface.txt").read_text().splitlines()}

    def is_kept(line):
        subject, names = parts_of(line)
        if subject not in today:
            return False
        before = positional(line) if "." in subject else []
        has_names = set(names) - {"*"} <= set(parts_of(today[subject])[1])
        return has_names and positional(today[subject])[: len(before)] == before

    assert {line for line in file.read_text().splitlines() if not is_kept(line)} <= WITHDRAWN


def test_no_two_bodies_of_the_api_share_a_name():
    """If two did, the OpenAPI document would rename both after their modules."""
    assert [line for line in surface() if line.startswith("body ringi__")] == []


def test_the_manual_uses_every_exported_name():
    assert {name for module in MODULES for name in module.__all__} - in_the_manual() == set()


def test_the_manual_uses_every_method_variable_output_and_code():
    """tests/docs/test_reference.py makes each flag and each setting describe itself."""
    kinds = r"[A-Z]\w+\.|setting sre\.|variable |output |run reason |call error "
    names = set(re.findall(rf"^(?:{kinds})(\w+)", "\n".join(surface()), re.M))
    assert names - in_the_manual() == set()


def test_type_checkers_see_the_names_that_are_loaded_on_first_use():
    source = ast.parse(Path(ringi.__file__).read_text())
    [checking] = (node for node in source.body if isinstance(node, ast.If))
    seen = {each.asname: node.module for node in checking.body for each in node.names}
    assert seen == {name: getattr(ringi, name).__module__ for name in ringi.__all__}
