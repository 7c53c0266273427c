"""Render a history as Converse messages that are valid wherever a run was cut off. Pure."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ringi.core.excerpts import MAX_RESULT_CHARACTERS
from ringi.gate.calls.results import NO_FAILURES, Result, unsettled_message
from ringi.loop.conversation.attachments import fit
from ringi.loop.conversation.messages import ProposedCall, Reply
from ringi.loop.conversation.model_texts import (
    actions_below,
    context_text,
    doubt_about,
    recap_text,
    result_text,
    shortened,
)
from ringi.loop.conversation.recaps import recap_of
from ringi.loop.conversation.trust import carries_untrusted_text
from ringi.loop.conversation.turns import History, Step, Turn
from ringi.loop.model.families import family_of
from ringi.loop.model.replayed_arguments import flattened
from ringi.loop.model.requests import size_of
from ringi.wire.attachments import Attachment
from ringi.wire.values import JsonObject

# Earlier turns get no more than this, however large the model's window, to bound a turn's cost.
HISTORY_BYTES = 96_000
RECAP_BYTES = 32_000
BRIEF_CHARACTERS = 2000

# Limits to try in order until the current turn fits. Each pair is the characters allowed to an
# earlier step's result, and to a result of the latest step.
_EVER_SHORTER = (
    (MAX_RESULT_CHARACTERS, MAX_RESULT_CHARACTERS),
    (BRIEF_CHARACTERS, MAX_RESULT_CHARACTERS),
    (BRIEF_CHARACTERS, BRIEF_CHARACTERS),
    (300, 300),
)
_NO_ANSWER = "[This turn has no answer. Any tool results above are up to date.]"
_WITHHELD = "The result is left out, because its turn was cut short."
_WAITING = "This call waits for a person's approval. It has not run, and needs no second request."

# A turn's number, and an attachment's place in that turn.
FileId = tuple[int, int]


def files_to_send(turns: Sequence[Turn]) -> list[FileId]:
    """The newest attachments that fit in one request.

    Those of an earlier turn that got no reply are left out, since Bedrock may have refused them.
    """
    chosen: dict[FileId, Attachment] = {}
    for turn in reversed(turns):
        files = {(turn.number, index): file for index, file in enumerate(turn.prompt.attachments)}
        if (turn.steps or turn is turns[-1]) and fit([*chosen.values(), *files.values()]):
            chosen |= files
    return list(chosen)


def render(
    history: History, model_id: str, room: int, files: Mapping[FileId, bytes], plain_steps: int = 0
) -> list[JsonObject]:
    """The last turn, after as many whole earlier turns as fit in `room` bytes, and a recap.

    The last turn's first `plain_steps` replies are sent in their plainest form.
    """
    *earlier, current = history.turns
    renderer = _Renderer(model_id, files, _use_ids(history.turns), plain_steps)
    for limits in _EVER_SHORTER:
        messages = renderer.current_turn(current, *limits)
        if size_of(messages) <= room:
            break
    room = min(room - size_of(messages) - RECAP_BYTES, HISTORY_BYTES)
    while earlier:
        rendered = renderer.earlier_turn(earlier[-1], None)
        if size_of(rendered) > room:
            rendered = renderer.earlier_turn(earlier[-1], BRIEF_CHARACTERS)
        if (room := room - size_of(rendered)) < 0:
            break
        messages = rendered + messages
        earlier.pop()
    if recap := recap_text(recap_of(history.recap, earlier), RECAP_BYTES):
        messages[0]["content"].insert(0, {"text": recap})
    return messages


def has_a_plainer_form(step: Step) -> bool:
    """Whether the reply holds anything that Bedrock might refuse, and that can be left out."""
    reply = step.reply
    changed = any(_plain_arguments(p) != p.arguments for p in reply.proposals)
    return bool(changed or reply.reasoning or reply.layout)


def _plain_arguments(proposal: ProposedCall) -> JsonObject:
    """A call that was turned down did nothing, and its arguments may never have been checked."""
    return {} if proposal.refusal else flattened(proposal.arguments)


def _use_ids(turns: Sequence[Turn]) -> dict[str, str]:
    """A unique toolUseId for each call. Models repeat ids, across turns and within a reply."""
    proposals = [proposal for turn in turns for proposal, _ in turn.calls()]
    taken = {proposal.ref.id for proposal in proposals}
    ids = {}
    for proposal in proposals:
        own = proposal.tool_use_id
        usable = own not in taken and re.fullmatch(r"[a-zA-Z0-9_.:-]{1,64}", own)
        ids[proposal.ref.id] = own if usable else proposal.ref.id
        taken.add(own)
    return ids


@dataclass(frozen=True)
class _Renderer:
    model_id: str
    files: Mapping[FileId, bytes]
    use_ids: Mapping[str, str] = field(repr=False)
    plain_steps: int

    def current_turn(self, turn: Turn, earlier_limit: int, latest_limit: int) -> list[JsonObject]:
        messages = [self._prompt(turn, context_text(turn.prompt, current=True), turn.prompt.text)]
        for number, step in enumerate(turn.steps, 1):
            said = self._said(step, plain=number <= self.plain_steps)
            limit = latest_limit if step is turn.steps[-1] else earlier_limit
            messages += self._step(step, said, limit)
        return messages

    def earlier_turn(self, turn: Turn, limit: int | None) -> list[JsonObject]:
        context = context_text(turn.prompt, current=False, limit=limit)
        messages = [self._prompt(turn, context, shortened(turn.prompt.text, limit))]
        plain_steps = turn.steps[-1].reply.left_out.plain_steps if turn.steps else 0
        for number, step in enumerate(turn.steps, 1):
            said = [
                {"text": shortened(block["text"], limit)} if "text" in block else block
                for block in self._said(step, plain=number <= plain_steps)
                if "reasoningContent" not in block
            ]
            messages += self._step(step, said, limit or MAX_RESULT_CHARACTERS)
        if messages[-1]["role"] == "user":
            messages.append(_message("assistant", [{"text": _NO_ANSWER}]))
        return messages

    def _prompt(self, turn: Turn, context: str, text: str) -> JsonObject:
        blocks = [
            _file(attachment, f"file-{turn.number}-{index + 1}", self.files[turn.number, index])
            for index, attachment in enumerate(turn.prompt.attachments)
            if (turn.number, index) in self.files
        ]
        return _message("user", [*blocks, *({"text": part} for part in (context, text) if part)])

    def _said(self, step: Step, *, plain: bool) -> list[JsonObject]:
        """A reply's blocks. Only the model that wrote them gets its reasoning and its own order."""
        reply = step.reply
        text = [{"text": reply.text}] if reply.text else []
        uses = [
            self._use(p, _plain_arguments(p) if plain else p.arguments) for p in reply.proposals
        ]
        if plain or not uses or reply.model_id != self.model_id:
            return [*text, *uses]
        if not reply.layout:
            return [*map(_reasoning, reply.reasoning), *text, *uses]
        return [self._laid_out(reply, entry) for entry in reply.layout]

    def _laid_out(self, reply: Reply, entry: JsonObject) -> JsonObject:
        if "call" in entry:
            proposal = reply.proposals[entry["call"]]
            return self._use(proposal, entry.get("input", proposal.arguments))
        return _reasoning(reply.reasoning[entry["reasoning"]]) if "reasoning" in entry else entry

    def _use(self, proposal: ProposedCall, arguments: JsonObject) -> JsonObject:
        use_id = self.use_ids[proposal.ref.id]
        return {"toolUse": {"toolUseId": use_id, "name": proposal.ref.tool, "input": arguments}}

    def _step(self, step: Step, said: list[JsonObject], limit: int) -> list[JsonObject]:
        if not step.reply.proposals:
            return [_message("assistant", said)] if said else []
        results = [self._result(step, p, _as_heard(step, p, r), limit) for p, r in step.calls()]
        return [_message("assistant", said), _message("user", results)]

    def _result(self, step: Step, proposal: ProposedCall, result: Result, limit: int) -> JsonObject:
        tag = proposal.citation(result)
        actions = actions_below(call for call in step.below if call.via == proposal.ref.index)
        text = result_text(result, limit, actions=actions, cite_as=tag and f"[#{tag}]")
        content = [{"text": text}]
        block = {"toolUseId": self.use_ids[proposal.ref.id], "content": content}
        if family_of(self.model_id).takes_status:
            block["status"] = "success" if result.outcome in NO_FAILURES else "error"
        return {"toolResult": block}


def _as_heard(step: Step, proposal: ProposedCall, result: Result) -> Result:
    if result.outcome == "pending":
        return result.but(message=_WAITING) if proposal.gated and not result.steps else result
    # Untrusted text reaches the model only as it was screened when its step closed.
    told = step.told[proposal.ref.index] if step.told else None
    screened = told is not None and told.watch is None
    if result.watch:
        # Its message was read from the ledger just now, and may quote a server's error.
        if proposal.untrusted and not (told and told.message == result.message):
            result = result.but(message=unsettled_message(result))
    elif carries_untrusted_text(proposal, result) and not screened:
        result = result.but(value=None, message=_WITHHELD)
    elif result.uncertain and not proposal.untrusted:
        # The result's own message already states the doubt. An untrusted tool's message may have
        # been withheld by a guardrail, so that case gets the sentence below.
        return result
    return result.but(message=doubt_about(proposal)) if proposal.left_in_doubt(result) else result


def _file(attachment: Attachment, neutral_name: str, content: bytes) -> JsonObject:
    """A content block for an attachment.

    A document gets a neutral name, because Bedrock restricts the characters in a name, refuses
    duplicates, and shows the name to the model.
    """
    block = {"format": attachment.format, "source": {"bytes": content}}
    return {
        attachment.kind: block if attachment.kind == "image" else block | {"name": neutral_name}
    }


def _reasoning(block: JsonObject) -> JsonObject:
    if "redactedContent" in block:
        block = {"redactedContent": base64.b64decode(block["redactedContent"])}
    return {"reasoningContent": block}


def _message(role: str, content: list[JsonObject]) -> JsonObject:
    return {"role": role, "content": content}
