"""What someone outside the tool says became of an effect."""

from ringi.wire.callers import Caller
from ringi.wire.values import Json, Value


class Statement(Value):
    happened: bool
    result: Json = None
    # From a back end, why it did not happen. From an operator, the reason for a correction.
    message: str | None = None
    by: Caller
    at: float

    def agrees_with(self, happened: bool, result: Json) -> bool:
        """Having no result to give is not the same as giving another one."""
        comparable = self.result is not None and result is not None
        return self.happened == happened and not (comparable and self.result != result)


class Contradiction(Value):
    """A settlement that was refused, kept for the operators."""

    statement: Statement
    claim: int
    # It stays once an operator has dealt with it, so that a repeated delivery calls nobody again.
    dismissed: bool = False
