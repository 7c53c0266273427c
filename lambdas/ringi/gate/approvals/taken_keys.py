"""Whether another call has claimed an approval's entity since the approval's call was checked.

This only warns the approver. The ledger makes the real decision, when the call claims its key.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ringi.gate.approvals.record import Approval
from ringi.gate.ledger.entities import key_form
from ringi.gate.ledger.entry import Entry, entry_key, head_of
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.ledger.spellings import Spellings, spellings_of
from ringi.gate.services import CallServices


@dataclass(frozen=True)
class _Write:
    approval: Approval
    effect: EffectKey
    case_sensitive: bool

    @property
    def spellings(self) -> Spellings:
        form = key_form(self.effect.tenant, self.effect.entity)
        return spellings_of(self.effect.tenant, self.effect.operation, form)

    def in_each_spelling(self, listed: Spellings) -> list[EffectKey]:
        own = key_form(self.effect.tenant, self.effect.entity).cased
        same = (
            n for n, cased in listed.entities.items() if cased == own or not self.case_sensitive
        )
        return [self.effect.but(entity=name) for name in {self.effect.entity, *same}]

    def is_blocked_by(self, entry: Entry) -> bool:
        """A claim under another version counts too, because it has changed what was checked."""
        since = entry.effect == self.effect or entry.claimed_at > self.approval.created_at
        return since and entry.state != "failed"


def calls_of(approval: Approval) -> list[tuple[str, EffectKey | None]]:
    """The tool and key of its call and, for a procedure, of each step that would run."""
    return [
        (approval.call.tool, approval.effect),
        *(
            (step["tool"], EffectKey.parse(step["key"]) if step.get("key") else None)
            for step in approval.planned_steps
            if not step.get("skipped")
        ),
    ]


def replayed_by(approval: Approval) -> list[EffectKey]:
    """The effects that a procedure's steps found done, and so will not do."""
    keys = (step.get("key") for step in approval.planned_steps if step.get("skipped") == "replayed")
    return [effect for key in keys if (effect := EffectKey.parse(key or ""))]


def with_taken_keys(deployment: CallServices, pending: Sequence[Approval]) -> set[str]:
    """The ids of those approvals. It makes three rounds of batch reads, however many there are."""
    store = deployment.store
    writes = [
        _Write(approval, effect, _is_case_sensitive(deployment, approval.agent, tool))
        for approval in pending
        for tool, effect in calls_of(approval)
        if effect
    ]
    listed = store.read(write.spellings.key() for write in writes)
    spelt = [write.in_each_spelling(listed.latest(write.spellings)) for write in writes]
    heads = store.read(head_of(key).key() for keys in spelt for key in keys)
    latest = [
        [
            entry_key(key.but(version=version)).abridged()
            for key in keys
            for head in [heads.latest(head_of(key))]
            for version in filter(None, (head.latest, head.done_before))
        ]
        for keys in spelt
    ]
    entries = store.read(key for keys in latest for key in keys)
    return {
        write.approval.id
        for write, keys in zip(writes, latest, strict=True)
        if any(map(write.is_blocked_by, filter(None, map(entries.get, keys))))
    }


def _is_case_sensitive(deployment: CallServices, agent: str, name: str) -> bool:
    tool = deployment.catalog.reachable_tool(agent, name)
    return bool(tool and tool.effect and tool.effect.case_sensitive)
