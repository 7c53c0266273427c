"""Whether another tool's effect makes an identical call a new one, when the clocks differ."""

from datetime import timedelta

import pytest

from ringi import Accepted, Checked, Effect, Policy, Step, Toolbox, procedure, tool
from ringi.core.storage.items import is_large
from ringi.gate.ledger import rules
from ringi.gate.worker import claims
from ringi.loop.agent_run import agent_run_key
from ringi.loop.requests import later_effects

# Just inside the default margin.
FAST, SLOW = 4.5, -4.5
either_clock = pytest.mark.parametrize("skew", [FAST, SLOW])
either_call = pytest.mark.parametrize("name", ["scale", "roll_out"])


class Cluster:
    """A trusted service calls it, so nothing waits for a person. `stop` has the wrong clock."""

    def __init__(self, sandbox, monkeypatch, skew):
        self.ran, self.accepting, self._monkeypatch = [], set(), monkeypatch

        def write(name):
            def act(app: str, note: str = "") -> str | Accepted:
                """Change an app."""
                self.ran.append(name)
                return Accepted(name, within=timedelta(days=1)) if name in self.accepting else "ok"

            act.__name__ = name
            effect = Effect(operation=name, entity="app", repeatable=True)
            return tool(effect=effect, check=lambda *_: Checked(version=self.ran.count(name)))(act)

        scale, stop = write("scale"), write("stop")

        @procedure(uses=[scale], on_failure="stop")
        def roll_out(app: str) -> list[Step]:
            """Roll an app out."""
            return [Step(scale, app=app)]

        policy = Policy(unattended=["scale", "stop", "roll_out"])
        self.box = sandbox(
            Toolbox("cluster", [scale, stop, roll_out], policy),
            services={"batch": {"tenant": "tenant-a", "trusted": True}},
        )
        settled, new_entry = rules._settled, claims._new_entry

        def claimed(*given):
            entry = new_entry(*given)
            return entry.but(claimed_at=entry.claimed_at + skew * (entry.tool == "stop"))

        monkeypatch.setattr(claims, "_new_entry", claimed)
        monkeypatch.setattr(
            rules, "_settled", lambda e, now, by: settled(e, now + skew * (e.tool == "stop"), by)
        )

    def call(self, name, app="web", **more):
        return self.box.call(name, {"app": app} | more, caller=self.box.service("batch"))

    def open(self, name, app="web"):
        """The call is stored, and its execution starts only with its next try."""
        with self._monkeypatch.context() as patch:
            patch.setattr(self.box._engine, "start", lambda run: None)
            return self.call(name, app)


@pytest.fixture
def cluster(sandbox, monkeypatch, skew):
    return Cluster(sandbox, monkeypatch, skew)


@either_clock
@either_call
def test_an_effect_just_before_the_call_leaves_a_retry_a_retry(cluster, name):
    cluster.call("stop")
    first = cluster.call(name)
    assert (cluster.call(name).id, cluster.ran) == (first.id, ["stop", "scale"])


@either_clock
@either_call
@pytest.mark.parametrize("spelling", ["web", "WEB"])
def test_an_effect_while_the_call_was_open_leaves_a_retry_a_retry(cluster, name, spelling):
    first = cluster.open(name)
    cluster.call("stop", spelling)
    assert cluster.call(name).calls[0].outcome == "created"
    assert (cluster.call(name).id, cluster.ran) == (first.id, ["stop", "scale"])


@either_clock
@either_call
def test_an_effect_that_began_first_and_was_reported_last_repeats_nothing(cluster, name):
    cluster.accepting.add("stop")
    cluster.call("stop")
    first = cluster.call(name)
    cluster.box.advance(timedelta(minutes=1))
    cluster.box.settle("stop", happened=True, result="ok")
    assert (cluster.call(name).id, cluster.ran) == (first.id, ["stop", "scale"])


@either_clock
@either_call
def test_an_effect_just_after_the_call_makes_the_next_one_new(cluster, name):
    for each in (name, "stop", name):
        cluster.call(each)
    assert cluster.ran == ["scale", "stop", "scale"]


@either_clock
def test_an_effect_that_outlasts_its_run_is_followed_only_beyond_the_margin(cluster):
    cluster.accepting.add("scale")
    first = cluster.call("scale")
    cluster.call("stop")
    assert cluster.call("scale").id == first.id
    cluster.box.settle("scale", happened=True, result="ok")
    assert (cluster.call("scale").id, cluster.ran) == (first.id, ["scale", "stop"])
    cluster.box.advance(timedelta(seconds=10))
    cluster.call("stop", note="No retry.")
    cluster.call("scale")
    assert cluster.ran == ["scale", "stop", "stop", "scale"]


@either_clock
@either_call
def test_the_order_is_known_for_a_personal_entity(cluster, name):
    first = cluster.open(name, "a@example.com")
    for each in ("stop", name):
        cluster.call(each, "a@example.com")
    assert cluster.call(name, "a@example.com").id == first.id


@either_clock
def test_one_operations_effects_are_ordered_with_no_clock(cluster):
    cluster.accepting.add("scale")
    first = cluster.call("scale")
    cluster.accepting.clear()
    cluster.box.settle("scale", happened=True, result="ok")
    cluster.call("roll_out")
    assert (cluster.call("scale").id != first.id, cluster.ran) == (True, ["scale"] * 3)


@either_clock
def test_an_old_effect_that_was_not_seen_as_the_call_ended_is_not_later(cluster, monkeypatch):
    """Its tool may have been missing from the deployment at that time."""
    cluster.call("stop")
    cluster.box.advance(timedelta(seconds=10))
    with monkeypatch.context() as patch:
        patch.setattr("ringi.loop.requests.later_effects.places_of", lambda *_: ())
        first = cluster.call("scale")
    assert (cluster.call("scale").id, cluster.ran) == (first.id, ["stop", "scale"])


@either_clock
def test_a_run_stays_in_its_item_however_many_claims_its_entities_have(cluster, monkeypatch):
    """A procedure of 100 steps finds this many if five tools have each acted twice on each entity.

    No role may keep a run's record in the bucket.
    """
    real = later_effects.places_of
    cluster.call("stop")
    with monkeypatch.context() as patch:
        patch.setattr(later_effects, "places_of", lambda *given: list(real(*given)) * 1000)
        first = cluster.call("roll_out")
    assert not is_large(cluster.box._deployment.store.get(agent_run_key("tenant-a", first.id)))
    assert (cluster.call("roll_out").id, cluster.ran) == (first.id, ["stop", "scale"])
    cluster.box.advance(timedelta(seconds=10))
    cluster.call("stop", note="No retry.")
    assert cluster.call("roll_out").id != first.id
