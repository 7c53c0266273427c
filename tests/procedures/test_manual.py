"""The example that opens docs/procedures.md."""

import re
from pathlib import Path

from ringi.testing import call

MANUAL = (Path(__file__).parents[2] / "docs" / "procedures.md").read_text(encoding="utf-8")


def test_the_first_example_passes_and_its_answer_is_as_the_page_says(sandbox):
    names = {"__name__": "manual"}
    exec(re.search(r"```python\n(.*?)```", MANUAL, re.S)[1], names)
    names["test_a_failed_step_undoes_the_others"](sandbox)
    desk = sandbox(names["it"])
    run = desk.approve(desk.ask("Set up E-7.", [call("onboard", employee="E-7"), "No."]))
    assert run.notice == re.search(r"```text\n(.*?)\n```", MANUAL, re.S)[1]
