"""A file that came with a prompt, without its content."""

from typing import Literal

from ringi.wire.tolerance import Extensible
from ringi.wire.values import Value

AttachmentKind = Literal["image", "document"]


class Attachment(Value):
    name: str
    kind: Extensible[AttachmentKind]
    format: str
    size: int
