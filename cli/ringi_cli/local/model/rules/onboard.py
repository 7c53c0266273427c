"""Rules for the IT desk, which sets up new employees."""

import re

from ..conversation import Conversation, Exchange, fold
from ..replies import Reply, call

TOOLS = frozenset({"onboard"})

_EMPLOYEE = re.compile(r"(?<![a-z])e-(\d+)")
_PRO = re.compile(r"(?<![a-z])pro(?![a-z])")
_WHO = (
    "どなたの入社準備ですか？E-7 のような社員番号を教えてください。",
    "Whom should I set up? Please give their number, such as E-7.",
)
_ERRORS = {
    "procedure_failed": ("入社準備は完了しませんでした。", "The employee could not be set up."),
    "not_joining": ("その社員の入社予定はありません。", "No such employee is joining."),
}


def plan(conversation: Conversation) -> list[Reply] | str:
    text = fold(conversation.prompt)
    laptop = "pro" if _PRO.search(text) else "standard"
    numbers = dict.fromkeys(_EMPLOYEE.findall(text))
    calls = [call("onboard", employee=f"E-{number}", laptop=laptop) for number in numbers]
    return calls or conversation.pick(*_WHO)


def recall(conversation: Conversation) -> list[Exchange]:
    return []


def describe(exchange: Exchange, conversation: Conversation) -> str | None:
    if not (employee := exchange.arguments.get("employee")):
        return None
    return conversation.pick(f"{employee} の入社準備は完了しています。", f"{employee} is set up.")


def explain(error: str, conversation: Conversation) -> str | None:
    return conversation.pick(*_ERRORS[error]) if error in _ERRORS else None
