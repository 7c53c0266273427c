"""The message with which a requester began the run that an approval belongs to.

It is read from the conversation each time and never copied, so it goes when its session is erased
or expires.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ringi.core.storage.records import Key
from ringi.core.storage.store import Store
from ringi.gate.approvals.record import Approval
from ringi.loop.agent_run import AgentRun, agent_run_key
from ringi.loop.conversation.messages import Prompt, prompt_key
from ringi.wire.attachments import Attachment

MAX_REQUEST_CHARACTERS = 2000
# A page can have 100 approvals with 25 files each, and must fit in one answer of Lambda.
MAX_NAME_CHARACTERS = 60


@dataclass(frozen=True)
class Request:
    text: str
    attachments: list[Attachment]


def read_requests(store: Store, approvals: Sequence[Approval]) -> dict[str, Request]:
    """By the approval's id. A call to a toolbox has none, because Ringi saw no conversation.

    For an undo, it is the reason that was given.
    """
    roots = {each.id: _root_key(each) for each in approvals if not each.erased}
    runs = store.read(roots.values())
    chats = {
        name: run
        for name, key in roots.items()
        if (run := runs.get(key)) and (run.has_model or run.undoes)
    }
    found = store.read(prompt_key(run.session, run.turn) for run in chats.values())
    return {
        approval_id: _request(message.body)
        for approval_id, run in chats.items()
        if (message := found.get(prompt_key(run.session, run.turn)))
        and isinstance(message.body, Prompt)
        # A session's id can be used again after it has expired.
        and message.run_id == run.id
    }


def _root_key(approval: Approval) -> Key[AgentRun]:
    return agent_run_key(approval.call.tenant, approval.root_id or approval.call.run_id)


def _request(prompt: Prompt) -> Request:
    files = [
        file.but(name=_shortened(file.name, MAX_NAME_CHARACTERS, "…"))
        for file in prompt.attachments
    ]
    return Request(_shortened(prompt.text, MAX_REQUEST_CHARACTERS, "\n[…]\n"), files)


def _shortened(text: str, most: int, gap: str) -> str:
    """Keep both ends. A request often follows a pasted text, and a name ends in its extension."""
    if len(text) <= most:
        return text
    half = most // 2
    return f"{text[:half]}{gap}{text[-half:]}"
