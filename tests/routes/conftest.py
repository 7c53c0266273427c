import functools

import pytest

from tests.routes.office import Office


@pytest.fixture
def office(sandbox):
    return functools.partial(Office, sandbox)
