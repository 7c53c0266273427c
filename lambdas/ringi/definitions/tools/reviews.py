"""A demand that people agree to a call, which a rule or an effect can make."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ringi.core.errors import DefinitionError
from ringi.definitions.field_checks import given, require_count, require_group, require_list
from ringi.definitions.stages import MAX_STAGES, Stage
from ringi.definitions.tools.descriptions import require_words
from ringi.wire.text import Text


@dataclass(frozen=True)
class Review:
    """The call needs this many different approvers, who must also belong to `group`.

    With a `route`, it goes through those stages in order instead.
    """

    reason: str | Text
    approvers: int = field(default=1, kw_only=True)
    group: str | None = field(default=None, kw_only=True)
    route: Sequence[Stage] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        require_words(reason=self.reason)
        require_group(**given(group=self.group))
        require_count(approvers=self.approvers)
        if self.route is None:
            return
        require_list(Stage, "Stage(…)", route=self.route)
        # A tuple, so that a later change to the developer's list cannot change the policy.
        object.__setattr__(self, "route", tuple(self.route))
        if not 0 < len(self.route) <= MAX_STAGES:
            raise DefinitionError(f"A route takes from 1 to {MAX_STAGES} stages.")
        if len({stage.name for stage in self.route}) < len(self.route):
            raise DefinitionError("Give each stage of a route a name of its own.")
        if self.group or self.approvers != 1:
            raise DefinitionError("With a route, give group and approvers to each of its stages.")

    @property
    def groups(self) -> list[str]:
        """Every group whose members could come to decide it."""
        of_stages = (group for stage in self.route or () for group in stage.groups)
        return list(filter(None, (self.group, *of_stages)))
