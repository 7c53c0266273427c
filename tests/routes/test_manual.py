"""The manual's example runs as it is printed."""

import re
from pathlib import Path


def test_the_example_of_a_route_runs():
    page = (Path(__file__).parents[2] / "docs" / "routes.md").read_text()
    [example] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    names = {}
    exec(example, names)
    assert names["run"].calls[0].outcome == "created"
