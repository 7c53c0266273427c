"""The campaign's people must notice a waiting run, whatever the order in which news arrives."""

from types import SimpleNamespace

import httpx
import pytest

from benchmarks.campaign import story
from benchmarks.campaign.people import OutOfPatience
from benchmarks.campaign.schedules import Schedule
from benchmarks.campaign.trials import Trial

MOST_LOOKS = 3


class TwoTrees:
    """An API with the runs `a` and `b`, each with one child that will ask for an approval."""

    def __init__(self):
        self.trial = Trial(Schedule.parse("child two_runs"), "trial-00001")
        self.waiting, self.looks = set(), 0
        # What happens after each read of a run, before its reader hears the answer.
        self.after_read = {"a": [], "b": []}
        http = httpx.Client(base_url="http://127.0.0.1", transport=httpx.MockTransport(self.read))
        bench = SimpleNamespace(http=http, sign_up=lambda *user: "token")
        self.story = story.Story(bench, self.trial)
        self.story.people.be_patient = self.be_patient

    def read(self, request):
        run_id = request.url.path.rpartition("/")[2]
        root = run_id.removeprefix("child-")
        run = {
            "id": run_id,
            "status": "waiting" if root in self.waiting else "running",
            "approvals": [f"approval-{root}"] if root in self.waiting else [],
            "calls": [{"child_run_id": f"child-{root}"}] if run_id == root else [],
            "ended_at": None,
        }
        if happenings := self.after_read.get(run_id):
            happenings.pop(0)()
        return httpx.Response(200, json=run)

    def be_patient(self, waiting_for):
        self.looks += 1
        if self.looks > MOST_LOOKS:
            raise OutOfPatience(waiting_for)

    def park(self, root):
        self.waiting.add(root)
        self.trial.ended(cleanly=True, news_of=f"child-{root}")


@pytest.fixture
def trees(monkeypatch):
    monkeypatch.setattr(story, "LOOK_EVERY_SECONDS", 0)
    return TwoTrees()


def test_a_run_is_answered_though_the_other_runs_child_parked_first(trees):
    def the_slower_child_parks():
        assert trees.story.look("b")["approvals"] == ["approval-b"]
        trees.park("a")

    # Nobody has seen b's child yet, so its news wakes whoever follows a as well.
    trees.park("b")
    trees.after_read["a"].append(the_slower_child_parks)
    assert trees.story.look("a")["approvals"] == ["approval-a"]


def test_a_run_is_not_answered_before_its_own_child_has_parked(trees):
    trees.park("b")
    trees.waiting.add("a")
    with pytest.raises(OutOfPatience, match="A run is still waiting"):
        trees.story.look("a")
