"""The calls that the gate hands to the state machine, which then comes back to the gate."""

from dataclasses import dataclass

from ringi.gate.calls.record import CallRef
from ringi.gate.calls.reports import Phase


@dataclass(frozen=True)
class Handout:
    phase: Phase
    calls: list[CallRef]
    # The state machine brings this back once it has delivered the calls. Without it, the gate could
    # not tell a call that got no answer from one whose handout was lost.
    receipt: str
