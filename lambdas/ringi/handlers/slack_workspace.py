"""What the two functions behind Slack's receiver share."""

import functools
import os

from ringi.entrypoints.slack.credentials import KeptCredentials
from ringi.entrypoints.slack.web_api import WebApi
from ringi.entrypoints.slack.wiring import SLACK_VARIABLE, SlackWiring
from ringi.entrypoints.slack.workspace import CognitoPool, Workspace
from ringi.handlers.deployment import current

# One for as long as the secret stays the same.
_api_for = functools.lru_cache(maxsize=1)(WebApi)


@functools.cache
def slack_wiring() -> SlackWiring:
    return SlackWiring.model_validate_json(os.environ[SLACK_VARIABLE])


@functools.cache
def _credentials() -> KeptCredentials:
    return KeptCredentials(str(current().options.slack_secret))


def current_workspace() -> Workspace:
    wiring = slack_wiring()
    return Workspace(
        deployment=current(),
        pool=CognitoPool(wiring.pool_id),
        api=_api_for(_credentials().current()),
        console_url=wiring.console_url,
        updates_url=wiring.updates_url,
    )
