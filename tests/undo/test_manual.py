"""The two examples of docs/undo.md, run as the page has them."""

import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/undo.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("number", [0, 1], ids=["undo", "again"])
def test_the_example_passes(sandbox, number):
    names = {"__name__": __name__}
    exec(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)[number], names)
    (test,) = (each for name, each in names.items() if name.startswith("test_"))
    test(sandbox)
