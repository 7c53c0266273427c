"""What a release has made public stays so. surface.txt may gain names, and never lose one."""

import ast
import re
from pathlib import Path

import ringi
from tests.release.surface import MODULES, ROOT, surface


def in_the_manual():
    """Only the pages that people write count, since docs/reference lists every name anyway."""
    manual = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", manual, re.S))
    return set(re.findall(r"\w+", code)) | set(re.findall(r"--[\w-]+", code))


def test_names_routes_flags_and_settings_are_the_pinned_ones():
    assert surface() == Path(__file__).with_name("surface.txt").read_text().splitlines()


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
