"""What is worth keeping, and how it is put before the model. Pure."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

from ringi.core.values import folded
from ringi.definitions.memory_tool import remember_name
from ringi.gate.calls.results import Result, denied
from ringi.loop.agent_run import AgentRun
from ringi.loop.answers.notices import notice_lines
from ringi.loop.answers.writes import writes_to_tell
from ringi.loop.conversation.messages import Prompt
from ringi.loop.conversation.model_texts import shortened
from ringi.loop.conversation.turns import Step, Turn
from ringi.loop.memory.record import Memory, has_memory, new_memory

MAX_REQUEST_CHARACTERS, MAX_ANSWER_CHARACTERS = 300, 1200
# One lookup, such as the time, is no investigation.
FEWEST_CALLS = 2
# The part of a prompt's briefing that holds memories.
REMEMBERED = "remembered_newest_first"

_NOBODY = denied("no_memory", "Only a signed-in user's own conversation has a memory.")
_NOT_THEIRS = denied("not_the_users_words", "Quote the user's latest message exactly.")
# Citations are removed from a summary, because a later session cannot see the calls they cite.
_CITATION = re.compile(r" ?\[#[0-9a-f]{6}\]")


def refusal_to_keep(run: AgentRun, prompt: Prompt, quote: str) -> Result | None:
    """Only the user's own words are kept, so that no log line can plant a preference."""
    if run.ancestors or not has_memory(run.caller):
        return _NOBODY
    return None if folded(quote) and folded(quote) in folded(prompt.text) else _NOT_THEIRS


def preferences_in(run: AgentRun, step: Step, now: float) -> list[Memory]:
    return [
        new_memory(run, "preference", f"{p.ref.step}-{p.ref.index}", p.arguments["quote"], now).but(
            # Untrusted text may have steered which of the words were chosen.
            untrusted_sources=step.reply.untrusted_sources
        )
        for p, result in step.calls()
        if p.ref.tool == remember_name(run.agent) and result.outcome == "ok"
    ]


def summary_of(run: AgentRun, turn: Turn, answer: str, now: float) -> Memory | None:
    own = remember_name(run.agent)
    calls = sum(
        p.kind == "tool" and p.ref.tool != own and not p.refusal for p, _ in turn.all_calls()
    )
    if run.ancestors or not has_memory(run.caller) or calls < FEWEST_CALLS:
        return None
    request = shortened(turn.prompt.text, MAX_REQUEST_CHARACTERS)
    text = f"{request}\n\n{shortened(_CITATION.sub('', answer), MAX_ANSWER_CHARACTERS)}"
    # Add the real outcome of writes. Otherwise a later session would remember only the model's
    # claim that one was done.
    if lines := notice_lines(writes_to_tell(turn, answered=True), run.language):
        text += "\n\n" + shortened("\n".join(lines), MAX_ANSWER_CHARACTERS)
    summary = new_memory(run, "summary", "0", text, now)
    return summary.but(untrusted_sources=run.untrusted_sources)


def reminded(prompt: Prompt, memories: Sequence[Memory]) -> Prompt:
    """The prompt with memories added, for one model call.

    It is never stored, so erasing a memory leaves no copy in a transcript.
    """
    if not memories:
        return prompt
    told = [
        {"date": f"{datetime.fromtimestamp(each.at, UTC):%F}", each.kind: each.text}
        for each in memories
    ]
    marks = (source for memory in memories for source in memory.untrusted_sources)
    return prompt.but(
        briefing=prompt.briefing | {REMEMBERED: told},
        untrusted_sources=(*prompt.untrusted_sources, *marks),
    )
