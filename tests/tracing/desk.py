"""An agent and its delegate, whose tools note the `traceparent` that they were given."""

from ringi import Agent, Call, Effect, Policy, Step, ToolError, anyone, procedure, tool
from ringi.operations.traces.export import export_run
from ringi.testing import call

SECRET = "s3cret-words"
SCRIPT = {
    "desk": [call("look", words=SECRET), call("ask_payer", task=SECRET), SECRET],
    "payer": [call("pay_all", order="A"), call("refuse"), SECRET],
}


def make_desk():
    given = {}

    @tool(read_only=True, check=anyone)
    def look(words: str, call: Call) -> str:
        """Look."""
        given["look"] = call.traceparent
        return SECRET

    @tool(read_only=True, check=anyone)
    def refuse() -> str:
        """Refuse."""
        raise ToolError("no_such_order", SECRET)

    @tool(effect=Effect(operation="pay", entity="order"), check=anyone)
    def pay(order: str, call: Call) -> str:
        """Pay."""
        given["pay"] = call.traceparent
        return SECRET

    @procedure(uses=[pay])
    def pay_all(order: str) -> list[Step]:
        """Pay."""
        return [Step(pay, order=order)]

    payer = Agent(
        name="payer",
        description="Pays.",
        instructions="Pay.",
        tools=[pay_all, refuse],
        policy=Policy(unattended=["pay_all"]),
    )
    return Agent(name="desk", instructions="Help.", tools=[look], delegates=[payer]), given


def export(box, run):
    export_run(box._deployment, run.caller.tenant, run.id)
