"""The generated reference is current, and the code gives it something to say."""

from importlib import import_module

import pytest

from manual.reference import cli, pages, python, settings
from manual.reference.source import description, descriptions, find


def test_the_reference_is_current():
    stale = [path.name for path, text in pages().items() if path.read_text("utf-8") != text]
    assert not stale, "Run `make reference`, and commit docs/reference"


@pytest.mark.parametrize("model", settings.MODELS.values())
def test_every_setting_is_described(model):
    bare = [name for name, meaning in descriptions(model).items() if not meaning]
    assert not bare, "Describe each in a comment directly above its field"


def test_every_command_argument_and_option_has_help():
    bare = [
        f"{line} {each.name}"
        for line, command in cli.commands()
        for each in (command, *command.params)
        if not each.help
    ]
    assert not bare


def test_every_exported_name_has_a_docstring():
    names = (f"{each}.{name}" for each in python.MODULES for name in import_module(each).__all__)
    assert not [name for name in names if not description(find(name))]
