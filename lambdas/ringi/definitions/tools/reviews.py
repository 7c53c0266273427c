"""A demand that people agree to a call, which a rule or an effect can make."""

from dataclasses import dataclass, field

from ringi.definitions.field_checks import given, require_count, require_group
from ringi.definitions.tools.descriptions import require_words
from ringi.wire.text import Text


@dataclass(frozen=True)
class Review:
    """The call needs this many different approvers, who must also belong to `group`."""

    reason: str | Text
    approvers: int = field(default=1, kw_only=True)
    group: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        require_words(reason=self.reason)
        require_group(**given(group=self.group))
        require_count(approvers=self.approvers)
