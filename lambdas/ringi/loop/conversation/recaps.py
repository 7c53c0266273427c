"""Summarise old turns as a list of their actions. No model writes it, so it is exact."""

from collections import Counter
from collections.abc import Collection, Sequence

from ringi.gate.calls.results import NOT_FINAL, Result
from ringi.loop.conversation.messages import Action, ProposedCall, Recap, brief
from ringi.loop.conversation.trust import untrusted_sources
from ringi.loop.conversation.turns import History, Turn

# The window moves half its length at a time, so that the prompt cache holds in between.
WINDOW_TURNS = 20
MAX_OPEN_TURNS = 20
MAX_ACTIONS = 100

_MAYBE_SENT = Result(outcome="error", error="unknown_whether_sent")
_MAYBE_DONE = Result(outcome="error", error="unknown_whether_done")


def window_start(first_turn: int, turn: int) -> int:
    return first_turn if turn - first_turn <= WINDOW_TURNS else turn - WINDOW_TURNS // 2


def recap_of(recap: Recap, turns: Sequence[Turn]) -> Recap:
    actions = [action.but(result=_outcome(action.result)) for action in recap.actions]
    actions += [
        Action(
            ref=proposal.ref,
            arguments=brief(proposal.arguments if result.arguments is None else result.arguments),
            result=_outcome(_with_its_doubt(proposal, result)),
            at=turn.prompt.at,
            undeclared=proposal.undeclared,
        )
        for turn in turns
        for proposal, result in turn.all_calls()
        if proposal.may_act
    ]
    # To stay within MAX_ACTIONS, drop calls that changed nothing first, then calls that may only
    # have read, and then the oldest. A call that is not settled is always kept.
    closed = [action for action in actions if action.result.outcome not in NOT_FINAL]
    closed.sort(key=_importance)
    dropped = {action.ref: action for action in closed[: max(0, len(actions) - MAX_ACTIONS)]}
    older = Counter(action.ref.tool for action in dropped.values() if _took_effect(action))
    unsure = Counter(action.ref.tool for action in dropped.values() if _is_unsure(action))
    return Recap(
        actions=tuple(action for action in actions if action.ref not in dropped),
        older=dict(Counter(recap.older) + older),
        older_unsure=dict(Counter(recap.older_unsure) + unsure),
        untrusted_sources=untrusted_sources(History(recap, list(turns))),
    )


def moved_on(leaving: History, unended: Collection[int]) -> Recap:
    """The recap for a window that has left these turns behind."""
    kept = sorted(unended)[-MAX_OPEN_TURNS:]
    closed = [turn for turn in leaving.turns if turn.number not in kept]
    return recap_of(leaving.recap, closed).but(open_turns=tuple(kept))


def without_expired_text(recap: Recap, oldest_kept: float) -> Recap:
    actions = (a if a.at >= oldest_kept else a.but(arguments=None) for a in recap.actions)
    return recap.but(actions=tuple(actions))


def _with_its_doubt(proposal: ProposedCall, result: Result) -> Result:
    if proposal.left_in_doubt(result):
        return _MAYBE_SENT if proposal.sends else _MAYBE_DONE
    return result


def _took_effect(action: Action) -> bool:
    outcome = action.result.outcome
    in_part = action.result.error == "partly_done"
    return in_part or outcome == "created" or (outcome == "ok" and not action.undeclared)


def _is_unsure(action: Action) -> bool:
    only_ran = action.undeclared and action.result.outcome == "ok"
    return only_ran or action.result in (_MAYBE_SENT, _MAYBE_DONE)


def _importance(action: Action) -> tuple[bool, bool]:
    acted = _took_effect(action) or _is_unsure(action)
    return acted, acted and not action.undeclared


def _outcome(result: Result) -> Result:
    return Result(outcome=result.outcome, error=result.error, key=result.key, watch=result.watch)
