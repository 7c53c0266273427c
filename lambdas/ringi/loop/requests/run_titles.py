"""A few words on what each run was asked, for a list. They go when the run's text does."""

from collections.abc import Sequence

from ringi.core.storage.store import Store
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.messages import Body, Prompt, Reply, brief, prompt_key, reply_key
from ringi.loop.conversation.turns import Turn

TITLE_CHARACTERS = 80


def read_titles(store: Store, runs: Sequence[AgentRun]) -> dict[str, str]:
    """By run id."""
    keys = {
        run.id: prompt_key(run.session, run.turn) if run.has_model else reply_key(run, 1)
        for run in runs
    }
    found = store.read(keys.values())
    return {
        run_id: _title(message.body)
        for run_id, key in keys.items()
        # A session's id can be used again after it has expired.
        if (message := found.get(key)) and message.run_id == run_id
    }


def title_of(run: AgentRun, turn: Turn) -> str:
    return _title(turn.prompt if run.has_model or not turn.steps else turn.steps[0].reply)


def _title(body: Body) -> str:
    text = body.text if isinstance(body, Prompt) else ""
    if isinstance(body, Reply):
        text = " ".join(f"{call.ref.tool} {brief(call.arguments)}" for call in body.proposals)
    text = " ".join(text.split(maxsplit=TITLE_CHARACTERS))
    return text if len(text) <= TITLE_CHARACTERS else f"{text[: TITLE_CHARACTERS - 1]}…"
