"""Cold starts and their peak memory, each in a fresh interpreter.

Lambda's code and layers are read-only, so bytecode is either shipped or compiled at every start.
Both cases are measured, for all alike. The standard library always has its bytecode.
"""

import json
import shutil
import sysconfig
import uuid
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.peers.bench import AGENT, PEERS, PREFIX, Bench
from benchmarks.peers.processes import Program, cpu_ms, peak_mib, started
from benchmarks.peers.questions import Question
from benchmarks.peers.report import Report
from ringi.core.settings import tool_function_name

MODEL_STEP, TOOL, FLOOR = "Ringi's model step", "Ringi's tool", "Floor"
TOTAL, CPU, MEMORY = "Both, ms", "The process's CPU ms", "Peak MiB"
MOST_OF_FASTER_PEER = 0.54


class Starts:
    def __init__(self, bench: Bench, bytecode: Path, *, writable: bool = False) -> None:
        self._bench = bench
        self._variables = {
            "PYTHONPYCACHEPREFIX": str(bytecode),
            "PYTHONDONTWRITEBYTECODE": "" if writable else "1",
        }
        self.rows: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def take_round(self) -> None:
        self._ringi()
        for peer in PEERS:
            question = Question(self._bench.model)
            event = {"prompt": question.prompt, "session": uuid.uuid4().hex}
            question.check(peer, self._start(peer, self._bench.peer(peer), event))
        self._start(FLOOR, self._bench.floor(), {})

    def _start(self, name: str, program: Program, event: object) -> Any:
        with started(program, **self._variables) as worker:
            invocation, row = worker.invoke(event), self.rows[name]
            row["Import, ms"].append(invocation.import_ms)
            row["First call, ms"].append(invocation.call_ms)
            row[TOTAL].append(invocation.import_ms + invocation.call_ms)
            row[CPU].append(cpu_ms(worker.process.pid))
            row[MEMORY].append(peak_mib(worker.process.pid))
        return invocation.result

    def _ringi(self) -> None:
        """Plays the state machine for a new run. A recorded event would skip the work."""
        bench, question = self._bench, Question(self._bench.model)
        converse = f"{PREFIX}-converse"
        step = {
            "agent": AGENT,
            "execution": bench.local.execution_of({"agent": AGENT, "id": uuid.uuid4().hex}),
            "started": datetime.now(UTC).isoformat(),
        }
        first = step | {"first": True, "state": {"prompt": question.prompt}}
        state = self._start(MODEL_STEP, bench.function(converse), first)
        (item,) = state["calls"]
        tool = bench.function(tool_function_name(PREFIX, item["call"]["tool"]))
        call = {"agent": AGENT, "call": item["call"], "phase": item["phase"], "retried": 0}
        self._start(TOOL, tool, call)
        last = json.dumps(step | {"first": False, "state": state})
        ending = bench.local.client("lambda").invoke(FunctionName=converse, Payload=last)
        result = json.load(ending["Payload"])
        question.check(MODEL_STEP, result.get("output", {}).get("answer", result))


def measure(bench: Bench, report: Report, repeats: int, bare_repeats: int) -> None:
    full, bare = bench.scratch / "bytecode", bench.scratch / "standard-bytecode"
    Starts(bench, full, writable=True).take_round()
    library = Path(sysconfig.get_path("stdlib")).relative_to("/")
    shutil.copytree(full / library, bare / library, ignore=shutil.ignore_patterns("site-packages"))
    for case, bytecode, rounds in (("with", full, repeats), ("without", bare, bare_repeats)):
        starts = Starts(bench, bytecode)
        for _ in range(rounds):
            starts.take_round()
        if rounds:
            report.table(f"Cold start {case} bytecode, {rounds} times", starts.rows)
            _judge(starts, report)


def _judge(starts: Starts, report: Report) -> None:
    def ratio(name: str, column: str) -> float:
        best = min(median(starts.rows[peer][column]) for peer in PEERS)
        return median(starts.rows[name][column]) / best

    for name in (MODEL_STEP, TOOL):
        report.target(f"{name}, time / the faster peer's", ratio(name, TOTAL), MOST_OF_FASTER_PEER)
        report.ratio(f"{name}, CPU / the thriftier peer's", ratio(name, CPU))
        report.target(f"{name}, memory / the smaller peer's", ratio(name, MEMORY), 1, below=True)
    report.ratio("boto3, pydantic and Powertools alone / the faster peer", ratio(FLOOR, TOTAL))
