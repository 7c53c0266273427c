"""One stage of an approval route, as a developer declares it."""

import re
from dataclasses import KW_ONLY, dataclass
from datetime import timedelta

from ringi.core.errors import DefinitionError
from ringi.definitions.field_checks import (
    given,
    require_count,
    require_group,
    require_period,
    require_text,
)

# The most stages that one call can need, counting all of the routes that match it.
MAX_STAGES = 10
# The most people that a check can name for one stage, and the most approvers that one can need.
MAX_PEOPLE = 20


@dataclass(frozen=True)
class Stage:
    """`approvers` different members of `group` must agree before the next stage opens.

    With no `group`, the stage's people are those that the tool's check gives under `name`. If it
    gives too few, members of `fallback` decide in their place. With no `fallback`, the call is
    denied.
    """

    name: str
    group: str | None = None
    approvers: int = 1
    _: KW_ONLY
    # The group that decides if the check gives too few people.
    fallback: str | None = None
    # How long the stage stays open. None takes the policy's `approval_timeout`.
    timeout: timedelta | None = None
    # Once the stage has been open this long, members of `escalate_to` may decide it too.
    escalate_after: timedelta | None = None
    # The group that may decide too, once `escalate_after` has passed.
    escalate_to: str | None = None

    def __post_init__(self) -> None:
        require_text(name=self.name)
        if not re.fullmatch(r"\w([\w .-]{0,62}\w)?", self.name):
            raise DefinitionError(
                f"A stage's name is 1 to 64 letters, digits, spaces, dots or hyphens, such as "
                f"'manager', not {self.name!r}."
            )
        require_group(
            **given(group=self.group, fallback=self.fallback, escalate_to=self.escalate_to)
        )
        require_count(approvers=self.approvers)
        require_period(**given(timeout=self.timeout, escalate_after=self.escalate_after))
        if self.approvers > MAX_PEOPLE:
            raise DefinitionError(f"A stage can need at most {MAX_PEOPLE} approvers.")
        if self.group and self.fallback:
            raise DefinitionError(
                f"The stage {self.name!r} has a group, so leave out fallback. A fallback is for a "
                "stage whose people the check names. For a group that does not answer, use "
                "escalate_to."
            )
        if (self.escalate_after is None) != (self.escalate_to is None):
            raise DefinitionError(
                f"Give the stage {self.name!r} both escalate_after and escalate_to, or neither."
            )

    @property
    def groups(self) -> list[str]:
        """Every group whose members could come to decide it."""
        return list(filter(None, (self.group, self.fallback, self.escalate_to)))
