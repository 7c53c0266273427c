"""The story that `ringi demo onboard` tells. Its checks read the example's journal directly."""

import json
import time
from collections import Counter
from collections.abc import Callable

from ringi_cli import output
from ringi_cli.demo.story import PATIENCE_SECONDS, Run, Step, Story

REQUESTER, MANAGER, IT = "customer-1", "approver-1", "approver-2"
AGAIN = "Set up E-7 with the standard laptop."
SET_UP = Counter(["create_account", "grant_licence", "order_laptop"])
UNDONE = SET_UP + Counter(["revoke_licence", "close_account"])


def _changes(story: Story) -> Counter[str]:
    items = story.stack.client("dynamodb").scan(
        TableName=story.stack.outputs["JournalTable"], ConsistentRead=True
    )["Items"]
    return Counter(item["change"]["S"] for item in items)


def _outcomes(run: Run) -> list[str]:
    return [step["outcome"] for step in run["calls"][0]["steps"]]


def _until(story: Story, run: Run, reached: Callable[[Run], bool]) -> Run:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while run["status"] in ("running", "waiting") and time.monotonic() < deadline:
        if reached(run := story.api(REQUESTER).get(f"/v1/runs/{run['id']}")):
            break
        time.sleep(0.2)
    return story.settle(run, busy=())


def _approve(story: Story, run: Run) -> Run:
    """Both stages agree, and the steps run until the vendor has accepted the order."""
    for stage, account in (("manager", MANAGER), ("it", IT)):
        seen = story.approve(run["approvals"][0], account, aloud=False)
        story.show(account, f"approves at the stage {seen['stage']}, digest {seen['digest'][:16]}")
        if seen["stage"] != stage:
            story.check("The stages open in order", seen["stage"], stage)
    return _until(story, run, lambda each: each["halted"])


def _vendor_says(story: Story, run: Run, news: str, **settlement: object) -> Run:
    [order] = story.api("operator-1").items("/v1/effects", state="accepted")["items"]
    story.show("vendor", f"{order['reference']}: {news}")
    settlement |= {"tenant": "tenant-a", "tool": "order_laptop", "reference": order["reference"]}
    invoked = story.stack.client("lambda").invoke(
        FunctionName=story.stack.outputs["SettleFunction"], Payload=json.dumps(settlement)
    )
    story.check("Ringi took the news", json.load(invoked["Payload"]).get("outcome"), "settled")
    return _until(story, run, lambda _: False)


def _request(story: Story) -> None:
    prompt = "E-7 さんの入社準備をお願いします。ノート PC は pro で。"
    run = story.ask(REQUESTER, prompt, "Please set up E-7, with the pro laptop.", agent="it")
    story.check("One approval waits", (run["status"], len(run["approvals"])), ("waiting", 1))
    seen = story.api(MANAGER).get(f"/v1/approvals/{run['approvals'][0]}")
    for step in seen["steps"]:
        undo = f", undone by {step['undo']}" if step["undo"] else ", with no undo"
        line = output.joined(step["tool"], " ", output.exact(step["arguments"]), undo)
        story.show(f"step {step['number']}", line)
    route = [stage["name"] for stage in seen["route"]]
    story.check("It goes to the manager, and then to IT", route, ["manager", "it"])
    story.check("Nothing has changed yet", _changes(story), {})


def _steps(story: Story) -> None:
    run = _approve(story, story.steps[-2]["run"])
    story.check("The laptop is on order", _outcomes(run), ["created", "created", "accepted"])
    story.check("Each system got one request", _changes(story), SET_UP)


def _undo(story: Story) -> None:
    why = "The pro laptop is out of stock."
    run = _vendor_says(story, story.steps[-2]["run"], why, happened=False, message=why)
    story.check("The finished steps were undone", _outcomes(run), ["undone", "undone", "error"])
    story.check("The licence and the account were each taken back once", _changes(story), UNDONE)


def _second_try(story: Story) -> None:
    run = _approve(story, story.ask(REQUESTER, AGAIN, "", agent="it"))
    run = _vendor_says(story, run, "Delivered.", happened=True)
    story.check("Every step is done", _outcomes(run), ["created"] * 3)
    story.check("Each system got one more request", _changes(story), UNDONE + SET_UP)


def _repeat(story: Story) -> None:
    run = story.ask(REQUESTER, AGAIN, "The same request, in a new session.", agent="it")
    story.check("Every step was replayed", _outcomes(run), ["replayed"] * 3)
    story.check("Nobody was asked to approve it", story.audited(run).count("approval.requested"), 0)
    story.check("No system got another request", _changes(story), UNDONE + SET_UP)


STEPS: list[Step] = [
    ("Three writes wait for one approval", _request),
    ("The steps run, and then wait for the vendor", _steps),
    ("The order fails later, so Ringi undoes the rest", _undo),
    ("After an undo, it can be done anew", _second_try),
    ("Asking again changes nothing", _repeat),
]
