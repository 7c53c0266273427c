import gc
import signal
from pathlib import Path

import pytest

from tests.effects.bank import Bank
from tests.harness import deployed
from tests.harness.quick import LEFT_OUT, StackGuard, is_quick
from tests.harness.tables import sandboxes_on_dynamodb
from tests.labs.settings import CONTEXT

# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

GUARD = StackGuard()


# Of the tests that need a stack, `make test` runs these, and `make test-slow` the rest.
MAIN = (
    "tests/console/test_approvers_pages.py",
    "tests/console/test_routes.py",
    "tests/console/test_safety.py",
    "tests/effects/",
    "tests/mcp_endpoint/",
    "tests/support/",
)

# Workers take these groups first, so that none is left with a long one when the others are done.
LONGEST_FIRST = (
    *("deploy", "upgrade", "cli", "backends", "console", "project", "labs", "limits"),
    *("install", "local", "release", "example", "audit", "front", "incident", "emulator"),
)


@pytest.fixture(scope="session")
def example():
    """The example app, as `cdk deploy` makes it."""
    with deployed() as world:
        yield world


@pytest.fixture(scope="session")
def lab_bank():
    with Bank() as server:
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def stack(lab_bank):
    """The agents of tests/labs, deployed."""
    app, environment = Path(__file__).with_name("labs") / "app.py", {"BANK_URL": lab_bank.url}
    with deployed(app, context=CONTEXT, function_environment=environment) as world:
        # The tests say when the reconciler's minute has come.
        events = world.local.client("events")
        for rule in events.list_rules()["Rules"]:
            if rule.get("ScheduleExpression"):
                events.disable_rule(Name=rule["Name"])
        yield world


@pytest.fixture
def on_dynamodb():
    """The test's sandboxes keep their records in moto's DynamoDB, which is much slower."""
    with sandboxes_on_dynamodb():
        yield


def group_of(item):
    """One worker takes a whole group, so that each stack starts once."""
    folder = item.path.parent.name
    if "example" in item.fixturenames:
        return "example"
    return "labs" if folder in ("delegation", "effects", "sessions") else folder


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test is quick, slow or neither, so that exactly one of the make targets runs it."""
    for item in items:
        if is_quick(item):
            item.add_marker(pytest.mark.quick)
            continue
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
        if "browser" in item.fixturenames:
            # A browser that stalled or crashed says nothing about Ringi. Nothing else is retried.
            item.add_marker(
                pytest.mark.flaky(reruns=1, only_rerun="^(BrowserStalled|TargetClosedError)")
            )
        if not item.nodeid.startswith(MAIN):
            item.add_marker(pytest.mark.slow)
    places = {group: place for place, group in enumerate(LONGEST_FIRST)}
    items.sort(key=lambda item: places.get(group_of(item), len(places)))


def pytest_collection_finish():
    """Keep the garbage collector from searching every imported library again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_ignore_collect(collection_path, config):
    """Merely importing some of the files that `make quick` leaves out would start Node."""
    name = collection_path.relative_to(config.rootpath).as_posix()
    return True if config.option.markexpr == "quick" and name.startswith(LEFT_OUT) else None


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """This runs before any fixture, so the guard covers the session's fixtures too."""
    GUARD.is_on = bool(item.get_closest_marker("quick"))
