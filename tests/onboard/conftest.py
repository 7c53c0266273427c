import pytest

from ringi_examples.onboard import journal


@pytest.fixture
def changes(monkeypatch):
    """The example's journal, as a list of each change and its idempotency key."""
    rows = []
    monkeypatch.setattr(journal, "append", lambda _, __, *row: rows.append(row))
    monkeypatch.setattr(
        journal, "requests", lambda _, __, change: [key for each, key in rows if each == change]
    )
    return rows
