import signal

import psutil
import pytest

from ringi_cli.demo.story import Story
from ringi_cli.demo.support import STEPS
from ringi_cli.errors import CommandError
from ringi_cli.local import stack
from tests.cli.running import finish, spawn


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


def test_the_demo_tells_the_story_on_a_stack_of_its_own(world, scratch, tmp_path):
    (tmp_path / "cdk.json").write_text('{"app": "another-project"}')
    environment = {"TMPDIR": str(scratch), "RINGI_STAGE": "prod"}
    ran = finish(spawn("demo", env=environment, cwd=tmp_path))
    assert ran.code == 0, ran.err
    told = ran.out
    for fact in ("stand-in", "2026-09-23", "approved", "created", "replayed", "conflict"):
        _, found, told = told.partition(fact)
        assert found, fact
    assert "order_not_found" in told and "The story holds" in told
    assert stack.find(world.home) == world.local
    assert world.payments("ORD-100") == []
    assert list(scratch.iterdir()) == []


def test_a_payment_that_the_api_knows_nothing_of_breaks_the_story(world):
    tables, name = world.local.client("dynamodb"), world.local.outputs["PaymentsTable"]
    key = {"order_key": {"S": "tenant-a#ORD-100"}, "payment_id": {"S": "stray"}}
    tables.put_item(TableName=name, Item=key | {"amount": {"N": "7"}})
    try:
        with pytest.raises(CommandError, match=r"does not hold at step 2.*\[7\]"):
            Story(world.local, aloud=False).play(STEPS)
    finally:
        tables.delete_item(TableName=name, Key=key)


def test_ctrl_c_leaves_no_process_and_no_file(scratch):
    process = spawn("demo", env={"TMPDIR": str(scratch)})
    next(line for line in process.stderr if b"Deploying" in line)
    children = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(signal.SIGINT)
    ran = finish(process)
    assert ran.code == 130 and "Traceback" not in ran.err
    assert children
    assert [c for c in children if c.is_running() and c.status() != psutil.STATUS_ZOMBIE] == []
    assert list(scratch.iterdir()) == []


def test_the_onboarding_story_holds_in_both_languages(tmp_path):
    ran = finish(spawn("demo", "onboard", "--json", cwd=tmp_path))
    steps = ran.json()["steps"]
    assert [check["holds"] for step in steps for check in step["checks"]] == [True] * 14
    assert "ステップ 1" in steps[2]["run"]["answer"]
    assert "E-7 is set up." in steps[3]["run"]["answer"]
