"""All that a run's model has read and written, as passages in the order in which they came."""

from collections.abc import Iterator
from datetime import datetime, tzinfo

from ringi.core.days import zone_of
from ringi.gate.calls import provenance as sources
from ringi.gate.calls.results import SUCCESSES, Result
from ringi.gate.runs.tree import read_ancestors
from ringi.gate.services import CallServices
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.messages import Prompt, ProposedCall
from ringi.loop.conversation.trust import carries_untrusted_text
from ringi.loop.conversation.turns import History, read_history
from ringi.loop.memory.rules import REMEMBERED
from ringi.loop.provenance.passages import Author, Passage
from ringi.loop.provenance.values import unpacked
from ringi.wire.values import Json

_Written = tuple[Author, str | None, Json]


def read_passages(deployment: CallServices, run: AgentRun, history: History) -> list[Passage]:
    """A delegated run's task is a model's words, so what its ancestors had read comes first."""
    store, zone = deployment.store, zone_of(deployment.options)
    above = [
        (each, read_history(store, each.session, each.first_turn, each.turn))
        for each in read_ancestors(store, run)
    ]
    return [passage for each in [*above, (run, history)] for passage in _passages(*each, zone)]


def _passages(run: AgentRun, history: History, zone: tzinfo) -> Iterator[Passage]:
    recalled = [action.arguments for action in history.recap.actions]
    yield Passage("retold", sources.EARLIER_TURN, "\n".join(filter(None, recalled)), zone)
    # Once the first turns are gone, the model's later words may be all that is left of a mail.
    has_gaps = [turn.number for turn in history.turns] != list(range(1, run.turn + 1))
    for turn in history.turns:
        today = datetime.fromtimestamp(turn.prompt.at, zone).date()
        written = list(_of_prompt(run, turn.prompt))
        for step in turn.steps:
            arguments = [each.arguments for each in step.reply.proposals]
            if has_gaps and turn.number != run.turn:
                written.append(("retold", sources.EARLIER_TURN, step.reply.text))
            written.append(("model", None, [step.reply.text, *arguments]))
            written += (each for call in step.calls() for each in _of_call(*call))
        yield from (Passage(*each, zone, today) for each in written if each[2] not in (None, ""))


def _of_prompt(run: AgentRun, prompt: Prompt) -> Iterator[_Written]:
    yield "untrusted", sources.CLIENT_HISTORY, prompt.hearsay
    for name, briefed in prompt.briefing.items():
        if name != REMEMBERED:
            yield "retold", sources.FINDINGS, briefed
            continue
        for memory in briefed:
            yield "given", sources.MEMORY, memory.get("preference")
            yield "retold", sources.MEMORY, memory.get("summary")
    attributes = [*prompt.session_attributes.values(), *prompt.prompt_attributes.values()]
    yield "given", sources.APPLICATION, attributes or None
    if run.ancestors:
        yield "model", None, prompt.text
    elif run.caller.identity in ("verified", "vouched"):
        yield "user", None, prompt.text
    else:
        yield "given", sources.APPLICATION, prompt.text


def _of_call(call: ProposedCall, result: Result) -> Iterator[_Written]:
    yield "given", sources.APPROVER, result.comment
    yield "given", sources.APPROVER, result.arguments
    if call.refusal:
        return
    tool, value = call.ref.tool, unpacked(result.value)
    author: Author = "retold" if call.delegate else "undeclared"
    author = "untrusted" if carries_untrusted_text(call, result) else author
    yield "trusted" if call.trusted and result.outcome in SUCCESSES else author, tool, value
    yield author, tool, result.message
