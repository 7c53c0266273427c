"""Generates docs/reference from the code. `make reference` writes it, and a test compares it."""

from pathlib import Path

from manual.reference import cli, http, python, settings

FOLDER = Path(__file__).parents[2] / "docs" / "reference"
_WARNING = "<!-- Generated from the code by `make reference`. Do not edit this page. -->"


def pages() -> dict[Path, str]:
    parts = {"cli": cli, "http": http, "python": python, "settings": settings}
    return {
        FOLDER / f"{name}.md": "\n\n".join([*filter(None, part.paragraphs()), _WARNING]) + "\n"
        for name, part in parts.items()
    }
