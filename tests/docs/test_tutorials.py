"""What can be checked of the tutorials with no stack. tests/project follows them on one."""

import re
import subprocess
import sys

import pytest

from ringi_cli.new_project import write_project
from tests.docs.pages import ROOT, blocks, files_to_save, read


def outline(page):
    """What a translation must keep: each heading's level, the code, and where links lead."""
    text = re.sub(r"\[(English|日本語)\]\(.*?\)|\]\(#.*?\)", "", read(page))
    parts = re.findall(r"^```.*?^```|^#+ |(?<=\]\()[^)]+", text, re.S | re.M)
    return [re.sub(r" +# .*", "", part) if part.startswith("```sh") else part for part in parts]


@pytest.mark.parametrize("english", ["tutorial.md", "../README.md"])
def test_the_japanese_page_has_the_same_sections_code_and_links(english):
    japanese = english.replace(".md", ".ja.md")
    assert [part.replace(".ja.md", ".md") for part in outline(japanese)] == outline(english)


def test_the_toolbox_tutorials_own_test_passes(tmp_path):
    write_project("desk", tmp_path)
    for name, code in files_to_save("tutorial-toolbox.md").items():
        (tmp_path / "desk" / name).write_text(code, encoding="utf-8")
    command = [sys.executable, "-m", "pytest", "tests/test_counter.py"]
    done = subprocess.run(command, cwd=tmp_path / "desk", capture_output=True, encoding="utf-8")
    assert "1 passed" in done.stdout, done.stdout + done.stderr


def test_the_toolbox_tutorial_ends_with_the_tested_strands_recipe():
    recipe = (ROOT / "examples" / "with_strands.py").read_text(encoding="utf-8")
    assert blocks("tutorial-toolbox.md")[-1] == recipe
