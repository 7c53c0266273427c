"""The Slack app's secret. The receiver reads it too, so this imports nothing that is slow."""

import json
import math
import time
from dataclasses import dataclass, field, fields

from ringi.core.aws import client
from ringi.wire.addresses import is_private_url

# All that the receiver is told: the secret's name, and its queue's address.
SECRET_VARIABLE = "RINGI_SLACK_SECRET"
REQUESTS_VARIABLE = "RINGI_SLACK_REQUESTS"
# A replaced secret stays in use for at most this long.
KEEP_SECONDS = 60


class UnusableSecret(Exception):
    """The text names the cause, and holds no part of the secret."""


@dataclass(frozen=True)
class Credentials:
    # It has no default. The token goes only to the address that was stored beside it.
    api_url: str
    bot_token: str = field(repr=False)
    signing_secret: str = field(repr=False)


def parsed_credentials(text: str) -> Credentials:
    try:
        given = json.loads(text)
    except ValueError:
        given = None
    if not isinstance(given, dict):
        raise UnusableSecret("The Slack secret must be a JSON object.")
    values = {each.name: given.get(each.name) for each in fields(Credentials)}
    for name, value in values.items():
        if not (isinstance(value, str) and value.strip()):
            raise UnusableSecret(f"The Slack secret has no {name}.")
    credentials = Credentials(**{name: str(value).strip() for name, value in values.items()})
    if not is_private_url(credentials.api_url):
        raise UnusableSecret("The Slack secret's api_url must begin with https://.")
    return credentials


class KeptCredentials:
    def __init__(self, secret: str) -> None:
        self._secret, self._text, self._read_at = secret, "", -math.inf

    def current(self) -> Credentials:
        # Not the monotonic clock, which may stand still while Lambda has frozen the function.
        if time.time() - self._read_at > KEEP_SECONDS:
            found = client("secretsmanager").get_secret_value(SecretId=self._secret)
            self._text, self._read_at = found.get("SecretString", ""), time.time()
        return parsed_credentials(self._text)
