"""A developer sees what their own code raised, and the model and the log still do not."""

import pytest

from ringi import Policy, Toolbox, tool
from ringi.core.telemetry import log_error
from ringi.testing import Sandbox


@tool(read_only=True)
def find_order(order_id: str) -> str:
    """Find an order."""
    raise KeyError(f"no row for {order_id}")


SHOP = Toolbox(name="shop", tools=[find_order], policy=Policy())


def test_a_sandbox_prints_the_whole_exception_of_a_tool(capsys, caplog):
    with Sandbox(SHOP) as shop:
        [call] = shop.call("find_order", {"order_id": "ORD-7"}).calls
    printed = capsys.readouterr()
    assert call.message == "The tool failed (KeyError)."
    assert "KeyError: 'no row for ORD-7'" in printed.err
    assert "ORD-7" not in str([vars(record) for record in caplog.records])


def test_nothing_is_printed_once_the_sandbox_has_closed(capsys):
    with Sandbox(SHOP):
        pass
    with pytest.raises(KeyError):
        try:
            find_order("ORD-7")
        except KeyError as error:
            log_error("A tool raised", error)
            raise
    assert "ORD-7" not in capsys.readouterr().err
