"""Base64 with no padding, for ids, cursors and tokens that must survive a URL or a cookie."""

import base64


def encode(content: str | bytes) -> str:
    data = content.encode() if isinstance(content, str) else content
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def decode(encoded: str) -> str:
    """Raises ValueError unless it holds UTF-8 text."""
    return base64.urlsafe_b64decode(encoded + "==").decode()
