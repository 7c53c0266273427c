"""Tell the model which effects of earlier turns have been undone since.

A person can undo an effect from outside the session. The model would otherwise go on saying that
it stands.
"""

from ringi.definitions.agents import all_tools
from ringi.gate.calls.results import EFFECT_DONE, Result
from ringi.gate.ledger.entry import entry_key
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.services import CallServices
from ringi.loop.conversation.model_texts import UNDONE_SINCE
from ringi.loop.conversation.turns import History


def note_undos(deployment: CallServices, history: History) -> None:
    """It reads nothing unless an earlier turn did an effect whose tool has an undo."""
    earlier, recap = history.turns[:-1], history.recap
    results = [result for turn in earlier for _, result in turn.all_calls()]
    if not (undone := _undone(deployment, [*results, *(each.result for each in recap.actions)])):
        return

    def noted(result: Result) -> Result:
        return result.but(message=UNDONE_SINCE) if _done_key(result) in undone else result

    for step in (step for turn in earlier for step in turn.steps):
        step.results = list(map(noted, step.results))
        step.below = [call.but(result=noted(call.result)) for call in step.below]
    actions = (action.but(result=noted(action.result)) for action in recap.actions)
    history.recap = recap.but(actions=tuple(actions))


def _done_key(result: Result) -> str | None:
    return result.key if result.outcome in EFFECT_DONE else None


def _undone(deployment: CallServices, results: list[Result]) -> set[str]:
    if not (done := set(filter(None, map(_done_key, results)))):
        return set()
    tools = all_tools(deployment.catalog.agents.values())
    operations = {tool.effect.operation for tool in tools if tool.effect and tool.undo}
    effects = filter(None, map(EffectKey.parse, done))
    keys = [entry_key(each).abridged() for each in effects if each.operation in operations]
    entries = map(deployment.store.read(keys).get, keys) if keys else ()
    return {str(entry.effect) for entry in entries if entry and entry.is_undone}
