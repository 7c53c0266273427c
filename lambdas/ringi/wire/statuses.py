"""Where a run or an approval stands. The steps use these without loading what clients are shown."""

from typing import Literal

RunStatus = Literal["running", "waiting", "succeeded", "stopped", "failed", "cancelled"]
WaitsFor = Literal["approval", "step", "service"]
ApprovalStatus = Literal[
    "pending", "approved", "rejected", "sent_back", "expired", "withdrawn", "stale"
]
Choice = Literal["approve", "reject", "edit", "send_back"]
