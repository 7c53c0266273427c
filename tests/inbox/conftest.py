import pytest

from tests.inbox import desk as shop


@pytest.fixture
def desk(sandbox):
    shop.paid.clear()
    return shop.Desk(sandbox(shop.clerk, shop.shop))
