import pytest

from tests.harness.in_process import in_process
from tests.reading.console import Console
from tests.reading.shop import AGENTS, Shop


@pytest.fixture
def lab():
    """The example shop and its API, in this process."""
    with in_process([]) as world:
        yield world


@pytest.fixture
def console(lab):
    return Console(lab)


@pytest.fixture
def refund(lab):
    """Makes a refund that waits, and gives its run and its approval's id."""

    def make(amount=1200, order=None, **fields):
        prompt = f"Refund {amount} yen on {order or lab.new_order()}"
        run = lab.user("customer-1").ask(prompt, **fields)
        return run, run["approvals"][0]

    return make


@pytest.fixture
def shop():
    with in_process(AGENTS) as world:
        yield Shop(world)
