"""Read a run's events, through dropped connections."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ringi.client.patience import Patience
from ringi.wire.client_errors import ApiError, NoAnswer

if TYPE_CHECKING:
    from ringi.client.transport import Api

Page = dict[str, Any]
WAIT_SECONDS = 20
# Between attempts to reach an API that has stopped answering.
PAUSES = (0.5, 1, 2, 4, 8, 15)


def pages(api: "Api", run_id: str, modes: str | None, cursor: str | None = None) -> Iterator[Page]:
    """Each page after `cursor`, until the run has ended."""
    wait, patience = 0, Patience()
    while True:
        page = _read(api, run_id, mode=modes, cursor=cursor, wait=wait)
        yield page
        if not (cursor := page["next"]):
            return
        if page["items"] or page["status"] != "waiting":
            patience = Patience()
        # An open request is billed as a running function. While a person decides, wait here.
        if page["status"] == "waiting":
            patience.pause()
        wait = 0 if page["status"] == "waiting" else WAIT_SECONDS


def _read(api: "Api", run_id: str, **query: Any) -> Page:
    """Asking again with the same cursor loses nothing, and doubles nothing."""
    for pause in PAUSES:
        try:
            return api.get(f"/v1/runs/{run_id}/events", **query)
        except (NoAnswer, ApiError) as error:
            if isinstance(error, ApiError) and error.status < 500 and error.status != 429:
                raise
        time.sleep(pause)
    return api.get(f"/v1/runs/{run_id}/events", **query)
