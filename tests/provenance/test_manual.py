import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "untrusted-text.md"


def test_the_worked_example_runs():
    (example,) = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)
    names = {"__name__": "example"}
    exec(example, names)
    assert names["run"].status == "succeeded"
