"""The manual's pages, and the code in them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"


def read(page):
    return (DOCS / page).read_text(encoding="utf-8")


def blocks(page, language="python"):
    return re.findall(rf"^```{language}\n(.*?)^```", read(page), re.S | re.M)


def is_a_whole_program(code):
    """It imports Ringi, and either holds a test or opens a sandbox itself."""
    return "from ringi import" in code and bool(
        re.search(r"^(def test_|with Sandbox\()", code, re.M)
    )


def files_to_save(page):
    return dict(re.findall(r"Save this as `(.+?)`.*?```python\n(.*?)```", read(page), re.S))
