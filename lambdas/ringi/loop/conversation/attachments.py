"""Images and documents sent with a prompt. They are checked against Bedrock's limits first."""

import base64
import re
from collections import Counter
from collections.abc import Sequence
from typing import ClassVar, Self

from pydantic import ConfigDict, Field, field_validator

from ringi.core.errors import Invalid
from ringi.core.storage.records import Key, Record, Table
from ringi.loop.conversation.secrets import masked
from ringi.wire.attachments import Attachment, AttachmentKind
from ringi.wire.values import Value

MOST: dict[AttachmentKind, int] = {"image": 20, "document": 5}
MOST_FILES = sum(MOST.values())
MOST_BYTES: dict[AttachmentKind, int] = {"image": 3_750_000, "document": 4_500_000}
# In base64, this stays under the 20 MB that a request to Bedrock may have.
MOST_BYTES_IN_ALL = 14_000_000

# Bedrock refuses an image whose stated format is not its real one, so the content decides.
_IMAGES = {"png": rb"\x89PNG", "jpeg": rb"\xff\xd8\xff", "gif": rb"GIF8", "webp": rb"RIFF....WEBP"}
BINARY_FORMATS = {
    "pdf": rb".{0,1024}%PDF",
    "docx": rb"PK",
    "xlsx": rb"PK",
    "doc": rb"\xd0\xcf\x11\xe0",
    "xls": rb"\xd0\xcf\x11\xe0",
}
TEXT_FORMATS = {"csv": "csv", "md": "md", "html": "html", "htm": "html"} | dict.fromkeys(
    ("txt", "log", "tsv", "json", "yaml", "yml", "xml"), "txt"
)


class Upload(Value):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(min_length=1, max_length=255, description="The file's name and extension.")
    data: str = Field(description="Its content, in base64.", repr=False)

    @field_validator("data")
    @classmethod
    def _unwrapped(cls, data: str) -> str:
        return "".join(data.split())


class Content(Record):
    """Kept apart from its prompt, so that only a model call reads it."""

    table: ClassVar = Table.CONVERSATIONS
    retention: ClassVar = "conversation"

    session: str
    turn: int
    index: int
    data: str = Field(repr=False)

    def key(self) -> Key[Self]:
        return Key(type(self), self.session, content_key(self.session, self.turn, self.index).sort)


def content_key(session: str, turn: int, index: int) -> Key[Content]:
    return Key(Content, session, f"file.{turn:08d}.{index:02d}")


def inspect(uploads: Sequence[Upload]) -> tuple[Attachment, ...]:
    attachments = tuple(map(_inspect, uploads))
    if not fit(attachments):
        detail = (
            f"A prompt takes at most {MOST['image']} images and {MOST['document']} documents, "
            f"of {MOST_BYTES_IN_ALL // 10**6} MB in all."
        )
        raise Invalid("too_many_attachments", detail)
    return attachments


def fit(attachments: Sequence[Attachment]) -> bool:
    counts = Counter(attachment.kind for attachment in attachments)
    return (
        all(count <= MOST[kind] for kind, count in counts.items())
        and sum(attachment.size for attachment in attachments) <= MOST_BYTES_IN_ALL
    )


def _inspect(upload: Upload) -> Attachment:
    name = masked(upload.name)
    try:
        content = base64.b64decode(upload.data, validate=True)
        kind, file_format = _identify(name, content)
    except _Unreadable as error:
        raise Invalid("invalid_attachment", f"{name!r} {error}.") from None
    except ValueError:
        raise Invalid("invalid_attachment", f"The data of {name!r} is not base64.") from None
    if len(content) > MOST_BYTES[kind]:
        detail = f"{name!r} is over Bedrock's {MOST_BYTES[kind] / 10**6} MB for one {kind}."
        raise Invalid("attachment_too_large", detail)
    return Attachment(name=name, kind=kind, format=file_format, size=len(content))


class _Unreadable(Exception):
    pass


def _identify(name: str, content: bytes) -> tuple[AttachmentKind, str]:
    if not content.strip():
        raise _Unreadable("is empty")
    for image, start in _IMAGES.items():
        if re.match(start, content, re.DOTALL):
            return "image", image
    extension = name.rpartition(".")[2].strip().lower()
    if extension in BINARY_FORMATS:
        if not re.match(BINARY_FORMATS[extension], content, re.DOTALL):
            raise _Unreadable(f"is not a {extension} file, or is locked with a password")
        return "document", extension
    if extension not in TEXT_FORMATS:
        raise _Unreadable(f"is none of: {', '.join([*_IMAGES, *BINARY_FORMATS, *TEXT_FORMATS])}")
    try:
        content.decode()
    except UnicodeDecodeError:
        raise _Unreadable("is not UTF-8. Save it again as UTF-8") from None
    return "document", TEXT_FORMATS[extension]
