"""What a piece of work on the local stack uses of AWS, counted at a proxy."""

import time
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.load import log_lines
from benchmarks.peers import cost
from benchmarks.peers.contestants import DRAINED_SECONDS, SCHEDULED, short_name
from benchmarks.round_trips_lab.tap import Forward, Request, Response, Tap
from ringi_cli.local.emulator.launch import prepare_functions
from ringi_cli.local.stack import LocalStack


class Bill(NamedTuple):
    # By the names in `cost.USD_PER_MILLION`. One request to the API, and no execution, is assumed.
    used: dict[str, float]
    requests: list[Request]


def bill(local: LocalStack, warm_up: Callable[[], object], work: Callable[[], object]) -> Bill:
    """The functions start again, so that they use the proxy. `warm_up` takes their cold starts."""
    exchanges: list[cost.Exchange] = []

    def relay(request: Request, forward: Forward) -> Response:
        response = forward()
        # Only the functions that run on a schedule read an index.
        if '"IndexName"' not in request.body:
            exchanges.append(cost.Exchange(request, response.body))
        return response

    with Tap() as tap:
        tap.relay, tap.emulator_url = relay, local.aws_endpoint_url
        prepare_functions(tap.emulator_url, endpoint_url=tap.url)
        warm_up()
        time.sleep(DRAINED_SECONDS)
        before, old_lines = len(exchanges), unscheduled_lines(local)
        work()
        time.sleep(DRAINED_SECONDS)
        earlier, counted = exchanges[:before], exchanges[before:]
    used = cost.quantities(
        earlier, counted, 0, list((unscheduled_lines(local) - old_lines).elements())
    )
    del used["State transitions, with start and end"]
    return Bill(used, [each.request for each in counted])


def unscheduled_lines(local: LocalStack) -> Counter[str]:
    """What the functions have logged, leaving out those that run on a schedule."""
    logged = log_lines(local).items()
    return Counter(
        line for name, lines in logged if short_name(name) not in SCHEDULED for line in lines
    )
