"""What a write or its lookup returns when the downstream finishes its work later."""

from dataclasses import KW_ONLY, dataclass
from datetime import timedelta

from ringi.core.errors import DefinitionError
from ringi.definitions.field_checks import require_period, require_text

MAX_REFERENCE_LENGTH = 256
MAX_FAILURE_LENGTH = 1000
LONGEST_WITHIN = timedelta(days=365)


@dataclass(frozen=True)
class Accepted:
    """The downstream has taken the request, and will say later whether it happened."""

    # The downstream's own name for the request, such as a transfer's id.
    reference: str
    _: KW_ONLY
    # If nothing has settled the effect by then, it is in doubt and the operators are told.
    within: timedelta = timedelta(days=1)

    def __post_init__(self) -> None:
        # A vendor's JSON often gives an id as a number.
        if isinstance(self.reference, int) and not isinstance(self.reference, bool):
            object.__setattr__(self, "reference", str(self.reference))
        require_text(reference=self.reference)
        if not is_reference(self.reference):
            raise DefinitionError(
                f"A reference is 1 to {MAX_REFERENCE_LENGTH} printable characters."
            )
        require_period(within=self.within)
        if self.within > LONGEST_WITHIN:
            raise DefinitionError(f"within is at most {LONGEST_WITHIN.days} days.")


@dataclass(frozen=True)
class Failed:
    """A lookup's answer that the effect did not happen and never will. It frees the key."""

    # For the user and the model.
    message: str = "The service reported that this action did not happen."

    def __post_init__(self) -> None:
        require_text(message=self.message)
        text = self.message[:MAX_FAILURE_LENGTH].encode(errors="replace").decode()
        object.__setattr__(self, "message", text)


def is_reference(text: str) -> bool:
    return bool(text.strip()) and text.isprintable() and len(text) <= MAX_REFERENCE_LENGTH
