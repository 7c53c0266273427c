"""The examples of docs/later-effects.md."""

import re
from pathlib import Path

_PAGE = (Path(__file__).parents[2] / "docs" / "later-effects.md").read_text(encoding="utf-8")
AGENT, WEBHOOK, GRANT, TEST, CLIENT, LOOKUP = re.findall(r"```python\n(.*?)```", _PAGE, re.S)
