"""What the audit trail says about a decision of the policy."""

from typing import Literal

from ringi.core.audit_events import Detail
from ringi.wire.values import Value


class Ruling(Value):
    # `check` means that rules which read facts will decide, once the tool's check has run.
    decision: Literal["allow", "review", "deny", "check"]
    rules: tuple[str, ...]
    # The digests of the deployed policy, and of the sets that the tenant has published.
    policy: str
    published: tuple[str, ...] = ()
    # The number of the tenant's version that was in force.
    policy_version: int = 0

    @property
    def detail(self) -> dict[str, Detail]:
        published: dict[str, Detail] = {}
        published |= {"published": ",".join(self.published)} if self.published else {}
        published |= {"policy_version": self.policy_version} if self.policy_version else {}
        own = {"decision": self.decision, "rules": ",".join(self.rules), "policy": self.policy}
        return {**own, **published}
