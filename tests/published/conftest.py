import pytest

from tests.published.tenant import Tenant


@pytest.fixture
def tenant(sandbox):
    """Opens a sandbox with the shop as an agent and as a toolbox, under this policy."""
    return lambda **policy: Tenant(sandbox, **policy)
