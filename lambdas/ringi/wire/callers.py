"""Who a run acts for."""

from typing import Literal

from pydantic import Field

from ringi.wire.tolerance import Extensible
from ringi.wire.values import Value

ON_BEHALF_OF = "Ringi-On-Behalf-Of"


class Caller(Value):
    """The person or service for whom a run acts. An `asserted` identity was stated, not proved."""

    tenant: str
    user: str
    groups: tuple[str, ...] = ()
    identity: Extensible[Literal["verified", "vouched", "asserted", "service"]] = "verified"
    # For a `vouched` identity: the back end that vouched.
    via: str | None = Field(None, exclude_if=lambda via: via is None)
    # The request's token is not the user pool's, as with a company's own issuer. It is not stored.
    outside_the_pool: bool = Field(False, exclude=True)
    # For an outside agent that holds an agent's token: its client's name.
    client: str | None = Field(None, exclude_if=lambda client: client is None)
    # For such an agent: the one toolbox that its token reaches.
    toolbox: str | None = Field(None, exclude_if=lambda toolbox: toolbox is None)
