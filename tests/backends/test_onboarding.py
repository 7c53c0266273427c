"""The onboarding example, with its journal in a real PostgreSQL."""

import itertools
from datetime import timedelta

import psycopg
import pytest

from ringi.testing import Proxy, crash_test
from ringi_cli.local.aws import HOST
from ringi_examples.onboard import it, journal, onboard, steps
from tests.backends.postgres import address
from tests.backends.test_postgres import port  # noqa: F401
from tests.onboard.story import tell


@pytest.fixture
def database(port, monkeypatch):  # noqa: F811
    """The example writes through a proxy. The test has a connection of its own."""

    def append(*row):
        with psycopg.connect(address(proxy.port)) as connection:
            connection.execute("INSERT INTO journal VALUES (%s, %s, %s, %s)", row)

    def requests(*wanted):
        query = "SELECT request FROM journal WHERE (tenant, employee, change) = (%s, %s, %s)"
        return [request for (request,) in own.execute(query, wanted)]

    monkeypatch.setattr(journal, "append", append)
    monkeypatch.setattr(journal, "requests", requests)
    with (
        psycopg.connect(address(port), autocommit=True) as own,
        Proxy(HOST, port, delay=timedelta(seconds=0.1)) as proxy,
    ):
        own.execute("DROP TABLE IF EXISTS journal")
        own.execute(
            "CREATE TABLE journal (tenant text, employee text, change text, request text, n serial)"
        )
        yield own


def test_the_story_holds(sandbox, database):
    query = "SELECT change FROM journal ORDER BY n"
    tell(sandbox(it), lambda: [change for (change,) in database.execute(query)])


def test_each_step_and_each_undo_happens_once_at_every_fault(sandbox, database, monkeypatch):
    numbers = itertools.count(100)

    def new_employee():
        employee = f"E-{next(numbers)}"
        monkeypatch.setitem(steps.MANAGERS, ("tenant-a", employee), "approver-1")
        return {"employee": employee}

    def counter(change):
        return lambda arguments: len(journal.requests("tenant-a", arguments["employee"], change))

    tools = [*onboard.uses, steps.close_account, steps.revoke_licence]
    count = {each: counter(each.name) for each in tools}
    report = crash_test(sandbox(it), onboard, prepare=new_employee, count=count)
    assert {trial.verdict for trial in report.trials} == {"once"}, report
    lost_commits = [t.point for t in report.trials if "lost response to its COMMIT" in t.point]
    assert [point.partition(",")[0] for point in lost_commits] == [
        "step 1 (create_account)",
        "step 2 (grant_licence)",
        "step 3 (order_laptop)",
        "undo of step 2 (revoke_licence)",
        "undo of step 1 (close_account)",
    ]
