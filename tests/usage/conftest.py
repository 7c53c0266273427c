import pytest

from tests.usage.books import Books


@pytest.fixture
def books_of(monkeypatch, capsys):
    return lambda desk: Books(desk, monkeypatch, capsys)
