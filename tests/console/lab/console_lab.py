"""An agent whose fields hold any text, and one of whose writes ends in doubt."""

from datetime import timedelta
from typing import Literal

from pydantic import BaseModel, Field

from ringi import Accepted, Agent, Breaker, Call, Checked, Effect, Policy, ToolError, anyone, tool


class Note(BaseModel):
    ticket: str
    text: str = Field(description="What the customer reads.")
    tone: Literal["plain", "formal"] = "plain"
    urgent: bool = False
    tags: list[str] = []
    minutes: int | None = None


class Ticket(BaseModel):
    ticket: str


class Receipt(BaseModel):
    text: str


def preview_note(args: Note, call: Call) -> Checked:
    if args.text == "rate_limited":
        raise ToolError(args.text, "The tool's own words.")
    return Checked(preview={args.text[:40]: args.text})


@tool(
    effect=Effect(operation="note", entity=lambda args: args.ticket),
    check=preview_note,
)
def post_note(args: Note, call: Call) -> Receipt:
    """Post a note."""
    return Receipt(text=args.text)


@tool(
    effect=Effect(operation="wire", entity=lambda args: args.ticket, lands_within=timedelta(0)),
    check=anyone,
    breaker=Breaker(failures=1, cooldown=timedelta(milliseconds=1)),
)
def wire_money(args: Ticket, call: Call) -> Receipt:
    """Never hears back from its bank."""
    raise ConnectionError


class Payment(BaseModel):
    ticket: str
    yen: int
    receipt: str


@tool(effect=Effect(operation="later", entity="ticket"), check=anyone)
def pay_later(ticket: str, yen: int) -> Payment | Accepted:
    """Its bank reports the outcome later."""
    return Accepted(f"T-{ticket}")


@tool(read_only=True, untrusted=True)
def read_mail(args: Receipt, call: Call) -> Receipt:
    """Returns what it is given."""
    return args


clerk = Agent(name="clerk", description="Reads mail.", instructions="Read.", tools=[read_mail])
desk = Agent(
    name="desk",
    instructions="Help.",
    tools=[post_note, wire_money, pay_later, read_mail],
    delegates=[clerk],
    policy=Policy(approval_required=["post_note"], unattended=["wire_money", "pay_later"]),
)
hasty = Agent(
    name="hasty",
    instructions="Help.",
    tools=[post_note],
    policy=Policy(approval_required=["post_note"], approval_timeout=timedelta(seconds=12)),
)
