"""What a machine is told of the settlement that it sent."""

from typing import Literal

from pydantic import Field

from ringi.wire.tolerance import Extensible
from ringi.wire.values import Value

SettlementOutcome = Literal["settled", "repeated", "kept"]


class SettlementView(Value):
    outcome: Extensible[SettlementOutcome] = Field(
        description="`kept` means that it came early, and applies once the tool has returned."
    )
    key: str | None = Field(description="Null while no effect has the reference.")
