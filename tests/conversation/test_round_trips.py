"""The reads that a model step saves, and what it still has to notice without them."""

from ringi import Agent, Effect, Policy, anyone, tool
from ringi.loop.agent_run import agent_run_key
from ringi.testing import call, driver


@tool(read_only=True)
def look(order: str) -> str:
    """Look an order up."""
    return order


@tool(effect=Effect(operation="pay", entity="order"), check=anyone)
def pay(order: str) -> str:
    """Pay."""
    return order


PAYER = Agent(
    name="payer",
    instructions="Pay.",
    description="Pays.",
    tools=[look, pay],
    policy=Policy(unattended=["pay"]),
)
LEAD = Agent(name="lead", instructions="Lead.", tools=[look], delegates=[PAYER])


def test_the_last_model_step_reads_the_run_and_the_results_in_one_request(sandbox, monkeypatch):
    desk, reads = sandbox(PAYER), []
    read, converse = desk._store.read, driver.converse

    def noting(keys):
        reads.append(keys := list(keys))
        return read(keys)

    def counting(deployment, event):
        reads.clear()
        with monkeypatch.context() as patch:
            patch.setattr(desk._store, "read", noting)
            return converse(deployment, event)

    monkeypatch.setattr(driver, "converse", counting)
    run = desk.ask("Look.", [[call("look", order="A"), call("look", order="B")], "Both."])
    assert [each.outcome for each in run.calls] == ["ok", "ok"]
    assert len([keys for keys in reads if keys]) == 1


def test_a_run_has_only_read_unless_it_or_a_delegate_may_have_acted(sandbox):
    def has_only_read(agent, script):
        desk = sandbox(agent)
        run = desk.ask("Go.", script)
        return desk._store.get(agent_run_key("tenant-a", run.id)).has_only_read

    looking, paying = call("look", order="A"), call("pay", order="A")
    assert has_only_read(PAYER, [looking, looking, "Done."])
    assert not has_only_read(PAYER, [looking, paying, "Done."])
    asking = {"lead": [call("ask_payer", task="Pay."), "Done."], "payer": [paying, "Paid."]}
    assert not has_only_read(LEAD, asking)
