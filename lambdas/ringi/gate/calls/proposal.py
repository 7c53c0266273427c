"""What a client has put to the gate in one step of a run."""

from typing import ClassVar, Self

from ringi.core.storage.records import Key, Record, Table, partition
from ringi.gate.calls.provenance import Provenance
from ringi.gate.calls.record import CallRef

MAX_REASON_CHARACTERS = 2000


class Proposal(Record):
    """The calls of one step. It is stored only if one of them has to wait for a grant."""

    table: ClassVar = Table.CALLS
    retention: ClassVar = "conversation"

    tenant: str
    run_id: str
    step: int
    # In the order in which they are to run. A call that was refused at once is not among them.
    calls: tuple[CallRef, ...] = ()
    # The indexes of those calls that are procedures.
    procedures: tuple[int, ...] = ()
    # Why the client says that it makes these calls. Approvers see it, and nothing verifies it.
    reason: str = ""
    # The tools whose untrusted text had been read before the calls were proposed.
    untrusted_sources: tuple[str, ...] = ()
    plan_turned_down: bool = False
    # By the index of each call whose values the client has traced.
    provenance: dict[int, Provenance] = {}

    def key(self) -> Key[Self]:
        return Key(type(self), proposals_of(self.tenant, self.run_id), f"{self.step:03d}")


def proposals_of(tenant: str, run_id: str) -> str:
    return partition(tenant, "proposal", run_id)
