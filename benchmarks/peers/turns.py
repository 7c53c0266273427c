"""Warm turns: their processor time, what they store, and how long an answer takes."""

from collections import defaultdict
from statistics import median

from benchmarks.peers.bench import LANGGRAPH, PEERS, RINGI
from benchmarks.peers.contestants import Field
from benchmarks.peers.questions import WAITING_MS
from benchmarks.peers.report import Report
from benchmarks.peers.stored import stored_bytes

# "Linear" lets a turn of the whole session store this many times what an early one did.
LINEAR = 1.25
MOST_OF_LANGGRAPHS_BYTES = 0.1
MOST_OF_LANGGRAPHS_CPU = 0.85
MOST_OF_WAITING = 1.15


class Meter:
    def __init__(self, field: Field) -> None:
        self._field = field
        self.totals: dict[str, list[float]] = defaultdict(list)
        self.functions: dict[str, list[float]] = defaultdict(list)

    def take_turns(self, session: str) -> None:
        """Ringi's turn pays for whole batches of the sealer and notifier, as on an idle stack."""
        before = self._field.cpu_ms()
        self._field.take_turns(session)
        self._field.ringi.settle()
        used = self._field.cpu_ms_since(before)
        for name in (RINGI, *PEERS):
            self.totals[name].append(sum(used[name].values()))
        for function, ms in sorted(used[RINGI].items()):
            if ms:
                self.functions[function].append(ms)

    def against_langgraph(self) -> float:
        return median(self.totals[RINGI]) / median(self.totals[LANGGRAPH])


def measure_session(field: Field, report: Report, early: int, turns: int, repeats: int) -> None:
    first, last = Meter(field), Meter(field)
    for number in range(repeats):
        first.take_turns(f"new-{number}")
    empty, stored = stored_bytes(field.bench.local), {}
    unmetered = turns - repeats
    for turn in range(1, turns + 1):
        (last if turn > unmetered else field).take_turns("long")
        if turn in (early, unmetered):
            field.ringi.drain()
        if turn in (early, turns):
            now = stored_bytes(field.bench.local)
            stored[turn] = {name: now[name] - empty[name] for name in now}

    meters = {f"Turn 1, {repeats} times": first, f"Turns {unmetered + 1} to {turns}": last}
    report.table("CPU ms a turn", {label: meter.totals for label, meter in meters.items()})
    report.target("Ringi / LangGraph at turn 1", first.against_langgraph(), MOST_OF_LANGGRAPHS_CPU)
    report.target(f"Ringi / LangGraph at turn {turns}", last.against_langgraph(), 0.5, below=True)
    report.table("Ringi's CPU ms by function", {label: m.functions for label, m in meters.items()})
    _report_bytes(report, stored)


def _report_bytes(report: Report, stored: dict[int, dict[str, int]]) -> None:
    if not all(size > 0 for sizes in stored.values() for size in sizes.values()):
        raise SystemExit(f"Someone stored nothing: {stored}")
    rows = {f"After {n} turns": {k: [v] for k, v in sizes.items()} for n, sizes in stored.items()}
    report.table("Bytes stored", rows)
    (early, few), (turns, many) = stored.items()
    growth = (many[RINGI] / turns) / (few[RINGI] / early)
    report.target(f"Ringi's bytes a turn, at {turns} / at {early}", growth, LINEAR)
    share = many[RINGI] / many[LANGGRAPH]
    report.target(f"Ringi / LangGraph at {turns}", share, MOST_OF_LANGGRAPHS_BYTES)


def measure_latency(field: Field, report: Report, repeats: int) -> None:
    before = field.cpu_ms()
    rounds = [field.take_turns(f"timed-{number}", slow=True) for number in range(repeats)]
    field.ringi.drain()
    # The API polls while it waits, so a slow model costs processor time too.
    cpu = {name: [sum(ms.values()) / repeats] for name, ms in field.cpu_ms_since(before).items()}
    times = {name: [each[name] for each in rounds] for name in (RINGI, *PEERS)}
    title = f"A question whose model and tool take {WAITING_MS:,.0f} ms, {repeats} times"
    label = "Ms to the answer: through Ringi's API, or in a peer's process"
    report.table(title, {label: times, "CPU ms, mean": cpu})
    report.target("Ringi / model and tool", median(times[RINGI]) / WAITING_MS, MOST_OF_WAITING)
    for peer in PEERS:
        report.ratio(f"{peer} / model and tool", median(times[peer]) / WAITING_MS)
