"""A request to AWS whose sender died while it was on its way."""

import http.client
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import urlsplit

from benchmarks.campaign.lab.terms import LOOPBACK
from benchmarks.campaign.schedules import Fault

# AWS weighed the request, and found that it had been overtaken. Any other refusal, such as one of
# its signature, would mean that the fault was not injected.
_OVERTAKEN = (
    *("ConditionalCheckFailed", "ExecutionAlreadyExists"),
    *("TaskTimedOut", "TaskDoesNotExist", "InvalidToken"),
)


@dataclass(frozen=True)
class LateWrite:
    """It is kept as its function signed it, so it arrives with that function's permissions."""

    fault: Fault
    step: str
    call: str
    url: str
    headers: dict[str, str]
    body: str

    def arrive(self) -> bool:
        """Send it to the emulator. True if it was applied, or lost to a later write."""
        address = urlsplit(self.url)
        with closing(http.client.HTTPConnection(LOOPBACK, address.port, timeout=60)) as emulator:
            emulator.request("POST", address.path or "/", self.body.encode(), self.headers)
            response = emulator.getresponse()
            answer = response.read().decode()
        return response.status == http.client.OK or any(code in answer for code in _OVERTAKEN)
