"""One agent twice: with no optional limit, and with each that a read can meet."""

from pydantic import BaseModel

from ringi import Agent, Call, Effect, Policy, Rate, SpendCaps, Unavailable, anyone, tool


class Ping(BaseModel):
    down: bool = False


@tool(read_only=True)
def ping(args: Ping, call: Call) -> Ping:
    """Answer, or fail as a service that is down does."""
    if args.down:
        raise Unavailable("down", "The service is down.")
    return args


@tool(effect=Effect(operation="restart", entity="service"), check=anyone)
def restart(service: str) -> str:
    """Restart a service. It is never called, but gives the agent a gated tool."""
    return service


plain = Agent(
    name="plain",
    instructions="Call ping.",
    tools=[ping, restart],
    policy=Policy(approval_required=["restart"]),
)
limited = Agent(
    name="limited",
    instructions="Call ping.",
    tools=[ping],
    policy=Policy(
        spend=SpendCaps(run_tokens=10**6, run_usd=1, daily_tokens=10**7, daily_usd=10),
        rate_limits={"ping": Rate(calls=100)},
        start_rate=Rate(calls=100),
    ),
)
