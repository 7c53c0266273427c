"""An approval: what people were shown, and how they voted. No tool can read or write one."""

from collections.abc import Sequence
from typing import ClassVar, Self

from pydantic import Field

from ringi.core.audit_events import Detail, Event, EventType, actor_of, keyed_digest
from ringi.core.storage.records import Key, Listing, Record, Table, partition, position
from ringi.core.values import digest
from ringi.definitions.catalog import POLICY_TOOLBOX
from ringi.definitions.tools.keyless import keyless
from ringi.gate.approvals.descriptions import Description
from ringi.gate.approvals.progress import Progress, Vote
from ringi.gate.calls.provenance import Provenance
from ringi.gate.calls.record import CallRef, call_digest
from ringi.gate.calls.reports import Repetition
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.requirements import Requirement
from ringi.wire.callers import Caller
from ringi.wire.statuses import ApprovalStatus
from ringi.wire.text import Text
from ringi.wire.values import JsonObject, Value


class Version(Value):
    """One version of the call: as it was proposed, as an edit left it, or as it was asked anew."""

    arguments: JsonObject
    preview: JsonObject
    requirement: Requirement
    description: Description | None = Field(default=None, exclude_if=lambda words: words is None)
    # For an edit: the facts that the check gave for its arguments.
    facts: JsonObject = Field(default={}, exclude_if=lambda facts: not facts)
    # The version of the tenant's published policy that its requirement comes from.
    policy_version: int = Field(default=0, exclude_if=lambda version: not version)
    # Set if the call was asked again, because a newer policy needed more than people had agreed to.
    reopened_at: float | None = Field(default=None, exclude_if=lambda at: at is None)


class Approval(Record):
    table: ClassVar = Table.APPROVALS
    retention: ClassVar = "audit"
    newest_format: ClassVar = 2

    call: CallRef
    agent: str
    # The top-level run, if a delegated run made the call.
    root_id: str | None = None
    requester: Caller
    effect: EffectKey | None
    # Its preview then lists the procedure's steps.
    is_procedure: bool = Field(default=False, exclude_if=lambda flag: not flag)
    # As the call names it, for searches. The effect's key may hold only a digest of it.
    entity: str | None = Field(default=None, exclude_if=lambda entity: not entity)
    versions: tuple[Version, ...]
    model_says: str
    untrusted_sources: tuple[str, ...]
    # Where the values of the first version came from, if a model of Ringi's own wrote them.
    provenance: Provenance | None = None
    # The ids of the earlier approvals of the same operation and entity, newest first.
    earlier: tuple[str, ...] = Field(default=(), exclude_if=lambda ids: not ids)
    digest_key: str
    created_at: float
    # In a route, this is the open stage's expiry, and it moves when the next stage opens.
    expires_at: float
    # For a route: how long a stage stays open if it declares no timeout.
    timeout_seconds: float | None = Field(default=None, exclude_if=lambda seconds: not seconds)

    status: ApprovalStatus = "pending"
    votes: tuple[Vote, ...] = ()
    decided_at: float | None = None
    # Whether the open stage's people have been reminded, and its further group has been told.
    reminded: bool = False
    escalated: bool = Field(default=False, exclude_if=lambda escalated: not escalated)
    # An erasure removed the arguments, previews and comments. Who voted, and how, is kept.
    erased: bool = False

    def format(self) -> int:
        """Release 0.1.0 would drop words that a digest covers, and so break the audit's proof."""
        # Nor does it know a route, a deputy, or a call that was sent back or became stale.
        has_a_deputy = any(vote.on_behalf_of for vote in self.votes)
        if self.is_routed or has_a_deputy or self.status in ("sent_back", "stale"):
            return 2
        reasons = (reason for each in self.versions for reason in each.requirement.reasons)
        described = any(each.description for each in self.versions)
        return 2 if described or any(reason.message_ja for reason in reasons) else 1

    def owning_run(self, commit: Sequence[object]) -> str | None:
        return self.call.run_id

    def key(self) -> Key[Self]:
        return Key(type(self), approval_key(self.call.tenant, self.id).partition)

    def listings(self) -> dict[Listing, str]:
        place = position(self.expires_at, self.id)
        return {
            approvals_in(self.call.tenant, self.status): place,
            approvals_of(self.requester, self.status): place,
        }

    @property
    def id(self) -> str:
        return self.call.id

    @property
    def current(self) -> Version:
        return self.versions[-1]

    @property
    def summary(self) -> Text | None:
        return self.current.description.summary if self.current.description else None

    @property
    def is_routed(self) -> bool:
        return any(version.requirement.is_route for version in self.versions)

    @property
    def started_at(self) -> float:
        """When the call was asked for, or last edited or reopened."""
        edits = [vote.at for vote in self.votes if vote.choice == "edit"]
        return self.current.reopened_at or (edits[-1] if edits else self.created_at)

    @property
    def was_edited(self) -> bool:
        return any(vote.choice == "edit" for vote in self.votes)

    @property
    def changes_policy(self) -> bool:
        return self.agent == POLICY_TOOLBOX

    def reopened(self, version: Version, seconds: float, must_end_at: float) -> Self:
        """Pending again, from its first stage. The votes so far no longer count."""
        versions = (*self.versions, version)
        pending = self.but(versions=versions, status="pending", decided_at=None)
        return pending.but(timeout_seconds=seconds).with_its_stage_opened(must_end_at)

    @property
    def progress(self) -> Progress:
        required, latest = self.current.requirement, len(self.versions) - 1
        start = Progress(required=required, requester=self.requester, opened_at=self.started_at)
        return start.after(vote for vote in self.votes if vote.version == latest)

    def with_its_stage_opened(self, must_end_at: float) -> Self:
        """Give the open stage its own time, which ends by `must_end_at` at the latest."""
        progress = self.progress
        usual = self.timeout_seconds or self.expires_at - self.created_at
        ends_at = progress.opened_at + (progress.stage.timeout_seconds or usual)
        return self.but(
            expires_at=max(progress.opened_at, min(ends_at, must_end_at)),
            timeout_seconds=usual,
            reminded=False,
            escalated=False,
        )

    @property
    def escalates_at(self) -> float | None:
        """When to tell the open stage's further group, unless it has been told."""
        return None if self.escalated else self.progress.deciders.escalates_at

    @property
    def planned_steps(self) -> list[JsonObject]:
        """A procedure's steps, as its preview lists them. Any other call has none."""
        return list(self.current.preview.get("steps", ())) if self.is_procedure else []

    @property
    def effect_key(self) -> str | None:
        return str(self.effect) if self.effect else None

    @property
    def keyed_by_arguments(self) -> bool:
        """Whether the effect's key is derived from the call's arguments.

        That is so for an external write that declares no entity, and for an undo. Any edit would
        turn it into a different effect.
        """
        if self.effect and self.effect.undone_key:
            return True
        implicit = (keyless(self.call.tool).operation, self.call.run_id)
        return self.effect is not None and (self.effect.operation, self.effect.version) == implicit

    @property
    def repetition(self) -> Repetition | None:
        codes = {reason.code for reason in self.versions[0].requirement.reasons}
        return "again" if "again" in codes else "redo" if "redo" in codes else None

    @property
    def remind_at(self) -> float:
        """When to remind approvers: a quarter of its time before it expires, or an hour at most."""
        opened_at = self.progress.opened_at if self.timeout_seconds else self.created_at
        return self.expires_at - min(3600, (self.expires_at - opened_at) / 4)

    def call_digest(self, version: int = -1) -> str:
        """The digest of the call alone, which the tool's function computes again before it runs."""
        shown = self.versions[version]
        return call_digest(self.call.tool, shown.arguments, self.effect_key, shown.preview)

    def digest(self, version: int = -1) -> str:
        """What a decision is bound to: the call, and the words that its tool described it with."""
        call, words = self.call_digest(version), self.versions[version].description
        if not words:
            return call
        # Leave out defaults, so that a field which a later release adds changes no stored digest.
        return digest({"call": call, "description": words.model_dump(exclude_defaults=True)})

    def shown_digest(self, version: int = -1) -> str:
        """A digest of all that an approver saw. The audit trail stores it in place of the text."""
        shown = {
            "call": self.digest(version),
            "requester": self.requester.user,
            "reasons": [reason.message for reason in self.versions[version].requirement.reasons],
            "model_says": self.model_says,
        }
        reasons = self.versions[version].requirement.reasons
        if japanese := [reason.message_ja for reason in reasons if reason.message_ja]:
            shown["reasons_ja"] = japanese
        return keyed_digest(self.digest_key, shown)

    def status_at(self, now: float) -> ApprovalStatus:
        return "expired" if self.status == "pending" and now >= self.expires_at else self.status

    def closed(self, status: ApprovalStatus, now: float) -> Self:
        return self.but(status=status, decided_at=now)

    def emptied(self) -> Self | None:
        """A copy with its content erased, or None while it is pending and people must read it."""
        if self.status == "pending":
            return None
        return self.but(
            versions=tuple(
                version.but(arguments={}, preview={}, facts={}, description=None)
                for version in self.versions
            ),
            votes=tuple(vote.but(comment=None) for vote in self.votes),
            entity=None,
            model_says="",
            digest_key="",
            erased=True,
        )

    def event(
        self, kind: EventType, now: float, by: Caller | None = None, **detail: Detail
    ) -> Event:
        return Event(
            tenant=self.call.tenant,
            trail=self.call.run_id,
            id=f"{self.id}/{len(self.votes)}/{kind}",
            type=kind,
            at=now,
            actor=actor_of(by),
            resource=self.effect_key or f"tool:{self.call.tool}",
            call_id=self.id,
            arguments_digest=keyed_digest(self.digest_key, self.current.arguments),
            detail={
                "tool": self.call.tool,
                "version": len(self.versions) - 1,
                "shown_digest": self.shown_digest(),
                **detail,
            },
        )


def approval_key(tenant: str, approval_id: str) -> Key[Approval]:
    return Key(Approval, partition(tenant, "approval", approval_id))


def approvals_in(tenant: str, status: ApprovalStatus) -> Listing:
    return Listing("by_tenant", partition(tenant, "approvals", status))


def approvals_of(requester: Caller, status: ApprovalStatus) -> Listing:
    name = partition(requester.tenant, "approvals", status, requester.user)
    return Listing("by_user", name, shards=1)
