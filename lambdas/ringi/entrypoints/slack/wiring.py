"""What the two functions behind the receiver are told."""

from ringi.wire.values import Value

SLACK_VARIABLE = "RINGI_SLACK"


class SlackWiring(Value):
    pool_id: str
    console_url: str
    # The queue of updates, and the queue that this function serves.
    updates_url: str
    source_url: str
