"""The crash test, through its proxy, on a real PostgreSQL."""

import asyncio
import itertools
import os
from contextlib import closing, contextmanager
from datetime import timedelta
from unittest import mock

import psycopg
import pytest

from ringi import Call, Effect, ToolError, Unavailable, anyone, tool
from ringi.testing import Proxy, call, crash_test
from ringi.testing.proxy import observed_by
from ringi_cli.local.aws import HOST
from tests.backends import postgres
from tests.backends.postgres import address
from tests.backends.programs import free_ports
from tests.docs.pages import blocks
from tests.docs.programs import run
from tests.kit.writes import orders, unattended, unsafe

PAY = [call("pay", order="o1"), "Done."]
EFFECTS_REQUEST = {
    "disable": "its COMMIT request",
    "require": "the proxied request that makes the effect",
}
with_and_without_tls = pytest.mark.parametrize("sslmode", EFFECTS_REQUEST)


@pytest.fixture(scope="module")
def port():
    if not (initdb := postgres.find_initdb()):
        assert "RINGI_BACKENDS" not in os.environ, "`make test-backends` found no PostgreSQL"
        pytest.skip("Needs PostgreSQL: run `make test-backends`")
    with postgres.server(initdb) as port:
        yield port


@pytest.fixture
def database(port):
    """The test's own connection, which does not go through the proxy."""
    with psycopg.connect(address(port), autocommit=True) as connection:
        connection.execute("DROP TABLE IF EXISTS payments")
        connection.execute("CREATE TABLE payments (key text, item text CHECK (item <> 'bad'))")
        yield connection


@pytest.fixture
def proxy(port):
    with Proxy(HOST, port, delay=timedelta(seconds=0.1)) as opened:
        yield opened


def insert(connection, order, call):
    connection.execute("INSERT INTO payments VALUES (%s, %s)", [call.idempotency_key, order])


def paid(connection, order):
    query = "SELECT count(*) FROM payments WHERE item = %s"
    return connection.execute(query, [order]).fetchone()[0]


def payer(connect, *, attempts=1, lookup=None):
    @tool(effect=Effect(operation="pay", entity="order", lookup=lookup), check=anyone)
    def pay(order: str, call: Call) -> str:
        """Pay."""
        remaining = attempts
        while True:
            remaining -= 1
            try:
                with connect() as connection:
                    insert(connection, order, call)
                return "paid"
            except psycopg.IntegrityError:
                raise ToolError("bad_order", "No such order can be paid.") from None
            except psycopg.OperationalError:
                if not remaining:
                    raise Unavailable("database_down", "The database is down.") from None

    return pay


def finder(database):
    def find(args, call):
        query = "SELECT 'paid' FROM payments WHERE key = %s"
        row = database.execute(query, [call.idempotency_key]).fetchone()
        return row and row[0]

    return find


class Pool:
    """One connection that is open before the write, and is replaced once it is found broken."""

    def __init__(self, where, *, reconnects=True):
        self._reconnects = reconnects
        # Prepared statements change the number of requests from one write to the next.
        self._open = lambda: psycopg.connect(where, prepare_threshold=2)
        self._connection = self._open()

    @contextmanager
    def connection(self):
        if self._connection.closed and self._reconnects:
            self._connection = self._open()
        with self._connection.transaction():
            yield self._connection

    def close(self):
        self._connection.close()


@pytest.fixture
def report_on(sandbox, database):
    def report(pay, count=lambda arguments: paid(database, arguments["order"])):
        return crash_test(sandbox(unattended(pay)), pay, prepare=orders(), count=count)

    return report


@with_and_without_tls
def test_a_retry_loop_doubles_when_the_reply_to_commit_is_lost(report_on, proxy, sslmode):
    pay = payer(lambda: psycopg.connect(address(proxy.port, sslmode)), attempts=2)
    assert unsafe(report_on(pay)) == {f"lost response to {EFFECTS_REQUEST[sslmode]}": 2}


@with_and_without_tls
def test_it_finds_the_commit_on_a_connection_that_was_already_open(report_on, proxy, sslmode):
    with closing(Pool(address(proxy.port, sslmode))) as pool:
        found = unsafe(report_on(payer(pool.connection, attempts=2)))
    assert f"lost response to {EFFECTS_REQUEST[sslmode]}" in found
    assert set(found.values()) == {2}


def test_one_attempt_and_a_lookup_pay_once_at_every_point(report_on, proxy, database):
    pay = payer(lambda: psycopg.connect(address(proxy.port)), lookup=finder(database))
    verdicts = {trial.point: trial.verdict for trial in report_on(pay).trials}
    assert set(verdicts.values()) == {"once"}
    assert verdicts.keys() >= {
        f"{fault} its {statement} request"
        for fault in ("lost response to", "crash after")
        for statement in ("BEGIN", "INSERT", "COMMIT")
    }


def test_an_async_driver_that_gives_up_on_a_late_reply_doubles(report_on, port):
    @tool(effect=Effect(operation="pay", entity="order"), check=anyone)
    async def pay(order: str, call: Call) -> str:
        """Pay."""
        while True:
            connection = await psycopg.AsyncConnection.connect(where, autocommit=True)
            query = connection.execute("INSERT INTO payments VALUES ('', %s)", [order])
            done, late = await asyncio.wait([task := asyncio.ensure_future(query)], timeout=3)
            await connection.close()
            if done:
                task.result()
                return "paid"
            task.cancel()
            await asyncio.gather(*late, return_exceptions=True)

    with Proxy(HOST, port, delay=timedelta(seconds=60)) as slow:
        where = address(slow.port)
        assert unsafe(report_on(pay)) == {"delay of 60 s in the response to its INSERT request": 2}


def test_a_dead_tool_cannot_undo_its_half_done_work(report_on, proxy, database):
    """It writes a receipt first, and trusts its own clean-up to remove that if it cannot pay."""

    @tool(effect=Effect(operation="pay", entity="order", lookup=finder(database)), check=anyone)
    def pay(order: str, call: Call) -> str:
        """Pay."""
        try:
            with psycopg.connect(address(proxy.port), autocommit=True) as connection:
                insert(connection, "receipt", call)
                insert(connection, order, call)
        except BaseException:
            with psycopg.connect(address(proxy.port)) as connection:
                query = "DELETE FROM payments WHERE key = %s AND item = 'receipt'"
                connection.execute(query, [call.idempotency_key])
            raise
        return "paid"

    assert unsafe(report_on(pay)) == {"crash after its INSERT request": 0}


def test_count_may_use_the_proxy_too(report_on, proxy):
    def count(arguments):
        with psycopg.connect(address(proxy.port)) as connection:
            return paid(connection, arguments["order"])

    with closing(Pool(address(proxy.port))) as pool:
        found = unsafe(report_on(payer(pool.connection, attempts=2), count))
    assert found["lost response to its COMMIT request"] == 2


def test_it_says_so_when_count_waits_for_the_tools_own_connection(report_on, proxy, monkeypatch):
    monkeypatch.setattr("ringi.testing.meter.COUNT_SECONDS", 0.2)
    with closing(psycopg.connect(address(proxy.port), autocommit=True)) as shared:
        pay = payer(contextmanager(lambda: (yield shared)))
        with pytest.raises(AssertionError, match="give it a connection of its own"):
            report_on(pay, lambda arguments: paid(shared, arguments["order"]))


def test_it_says_so_when_the_tool_never_reconnects(report_on, proxy):
    with (
        closing(Pool(address(proxy.port), reconnects=False)) as pool,
        pytest.raises(AssertionError, match="must open a new one when that is lost"),
    ):
        report_on(payer(pool.connection))


def test_it_fails_a_driver_that_does_not_use_the_proxy(report_on, port, proxy):
    with pytest.raises(AssertionError, match=r"saw no request from pay.*ringi\.testing\.Proxy"):
        report_on(payer(lambda: psycopg.connect(address(port)), attempts=2))


def test_it_fails_a_write_that_only_reads_through_the_proxy(report_on, port, proxy):
    def connect():
        with psycopg.connect(address(proxy.port), autocommit=True) as replica:
            replica.execute("SELECT 1")
        return psycopg.connect(address(port))

    with pytest.raises(AssertionError, match=r"SELECT.*none of them made the effect"):
        report_on(payer(connect, attempts=2))


def losing_the_reply_to(statement):
    def fate(exchange):
        return "lost" if exchange.statement == statement else "delivered"

    return observed_by(mock.Mock(fate_of_reply=fate))


def test_unavailable_after_a_lost_commit_is_in_doubt_and_pays_once(sandbox, proxy, database):
    shop = sandbox(unattended(payer(lambda: psycopg.connect(address(proxy.port)))))
    with losing_the_reply_to("COMMIT"):
        first = shop.ask("Pay.", PAY)
    again = shop.ask("Pay.", PAY)
    assert [run.calls[0].outcome for run in (first, again)] == ["in_doubt", "in_doubt"]
    assert ([effect.state for effect in shop.effects()], paid(database, "o1")) == (["in_doubt"], 1)


def test_a_refused_connection_has_failed_and_may_be_asked_again(sandbox, port, database):
    ports = itertools.chain(free_ports(1), [port])
    shop = sandbox(unattended(payer(lambda: psycopg.connect(address(next(ports))))))
    assert shop.ask("Pay.", PAY).calls[0].error == "database_down"
    assert [effect.state for effect in shop.effects()] == ["failed"]
    assert (shop.ask("Pay.", PAY).calls[0].outcome, paid(database, "o1")) == ("created", 1)


def test_a_constraint_violation_has_failed(sandbox, port, database):
    shop = sandbox(unattended(payer(lambda: psycopg.connect(address(port)))))
    assert shop.ask("Pay.", [call("pay", order="bad"), "Done."]).calls[0].error == "bad_order"
    assert ([effect.state for effect in shop.effects()], paid(database, "bad")) == (["failed"], 0)


def test_the_example_in_the_docs(request, monkeypatch, port):
    monkeypatch.setenv("TEST_DATABASE_URL", address(port))
    [example] = (code for code in blocks("sql-writes.md") if "TEST_DATABASE_URL" in code)
    run(example, request)
