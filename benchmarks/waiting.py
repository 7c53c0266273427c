"""What it costs to leave `ringi chat` or `--wait` open for a day while an approval waits.

Run `python -m benchmarks.waiting` on an idle machine. It exits with 1 if the target is missed.
"""

import sys
from functools import partial

from benchmarks.billing import bill
from benchmarks.load import NO_SRE, Person
from benchmarks.peers.cost import USD_PER_MILLION
from benchmarks.peers.report import Report
from ringi.client.event_pages import WAIT_SECONDS
from ringi.client.patience import LONGEST_PAUSE
from ringi.client.transport import Api
from ringi_cli.live_view import SHOWN_MODES
from ringi_cli.local import stack
from ringi_cli.local.model import OfflineModel

TIMES_CHEAPER = 10
DAY_SECONDS = 86_400
# For each way to wait: how long a request stays open, and the seconds from one to the next.
WAYS = {
    "Holding a request open": (WAIT_SECONDS, WAIT_SECONDS),
    "Ringi's client": (0, LONGEST_PAUSE),
}


def main() -> None:
    report, cents = Report(), {}
    with OfflineModel() as model, stack.running(converse_url=model.url, context=NO_SRE) as local:
        ask = {"agent": "support", "prompt": "Please refund 1200 yen on ORD-100"}
        run = Person(local, "customer-1").send("runs?wait=25", ask)
        if run["status"] != "waiting":
            raise SystemExit(f"The refund is {run['status']}, and does not wait.")
        api = Api(local.api_url, partial(local.token, "customer-1"), if_unauthorized="")
        events = partial(api.get, f"/v1/runs/{run['id']}/events", mode=SHOWN_MODES)
        poll = partial(events, cursor=events()["next"])
        for way, (wait, apart) in WAYS.items():
            used = bill(local, lambda: [poll() for _ in range(3)], partial(poll, wait=wait)).used
            a_day = 100 * DAY_SECONDS / apart / 1e6
            cents[way] = {name: n * USD_PER_MILLION[name] * a_day for name, n in used.items() if n}
    rows = {
        name: {way: [cents[way].get(name, 0)] for way in WAYS} for name in cents[next(iter(WAYS))]
    }
    held, polled = (sum(cents[way].values()) for way in WAYS)
    rows["All"] = dict(zip(WAYS, ([held], [polled]), strict=True))
    report.table("Cents a day, at AWS's list prices", rows)
    report.target("Share of the cost of holding", polled / held, 1 / TIMES_CHEAPER)
    sys.exit(1 if report.missed else 0)


if __name__ == "__main__":
    main()
