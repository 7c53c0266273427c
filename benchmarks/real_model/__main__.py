"""Let a real model drive a support agent with faults on. docs/real-model.md has the method."""

import argparse
import json
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import asdict
from os import environ
from pathlib import Path

from benchmarks.campaign.bench import Bench
from benchmarks.real_model import ollama, report
from benchmarks.real_model.bench import CheckingRelay, open_bench, warm_up
from benchmarks.real_model.cases import CASES
from benchmarks.real_model.raw_model import RawModel
from benchmarks.real_model.story import Played, play
from ringi_cli.local.errors import LocalStackError
from ringi_cli.local.model.openai.client import ChatServer

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# `make real-model` puts the converter's environment and Ollama here.
CACHE = Path(".cache/real-model").resolve()


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero.")
    return int(text)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real_model", description=__doc__)
    add, numbers = parser.add_argument, range(1, len(CASES) + 1)
    add("--model", default=DEFAULT_MODEL, help="a hub name or a folder (default: %(default)s)")
    add("--openai-url", metavar="URL", help="a server of your own, which is asked for --model")
    add("--ollama", type=Path, default=CACHE / "ollama/bin/ollama", help="the program to start")
    add("--threads", type=_count, default=1, help="for the model (default: %(default)s)")
    add("--max-tokens", type=_count, default=100, help="in one reply (default: %(default)s)")
    add("--only", type=int, nargs="+", choices=numbers, default=numbers, metavar="CASE")
    return parser.parse_args()


def _server(options: argparse.Namespace, cleanup: ExitStack) -> ChatServer:
    if options.openai_url:
        return ChatServer(options.openai_url, options.model, environ)
    convert = [str(CACHE / "venv/bin/python"), "-m", "benchmarks.real_model.weights"]
    ran = subprocess.run([*convert, options.model, CACHE], stdout=subprocess.PIPE, check=False)
    if ran.returncode:
        sys.exit(ran.returncode)
    weights = Path(ran.stdout.decode().strip())
    url, name = cleanup.enter_context(ollama.serving(options.ollama, weights))
    log = cleanup.enter_context((CACHE / "replies.jsonl").open("w", encoding="utf-8", buffering=1))
    return RawModel(url, name, options.threads, log)


def _play(bench: Bench, numbers: list[int]) -> dict[int, Played]:
    """One case at a time, since a call that queued for the model would use up its time limit."""
    played: dict[int, Played] = {}
    try:
        for number in dict.fromkeys(numbers):
            each = played[number] = play(bench, CASES[number - 1])
            seen = asdict(each.evidence) | {"fired": sorted(map(str, each.trial.fired))}
            text = json.dumps(seen, indent=2, ensure_ascii=False)
            (CACHE / f"case-{number}.json").write_text(text, encoding="utf-8")
            calls = [call["outcome"] for run in each.evidence.runs for call in run["calls"]]
            print(f"Case {number}: {', '.join(calls) or 'no call'}", file=sys.stderr)
    except KeyboardInterrupt:
        print("Interrupted. The tables cover only the cases that had ended.\n")
    return played


def main() -> int:
    options, began = _options(), time.monotonic()
    CACHE.mkdir(parents=True, exist_ok=True)
    with ExitStack() as cleanup:
        server = _server(options, cleanup)
        relay = cleanup.enter_context(CheckingRelay(server))
        warm_up(server)
        with open_bench(relay, options.model, options.max_tokens) as bench:
            played = _play(bench, options.only)
    problems = [
        f"FAILED: case {number}: {violation.invariant}: {violation.detail}"
        for number, each in played.items()
        for violation in each.violations
    ]
    problems += [f"FAILED: Bedrock would refuse a request: {each}" for each in relay.refusals]
    if not any(each.trial.account.payments() for each in played.values()):
        print("No refund was paid, so this run shows little about the ledger.\n")
    print(
        report.markdown(list(played.values()), relay.requests),
        *problems,
        f"{options.model} took {time.monotonic() - began:.0f} s. What it wrote is in {CACHE}.",
        sep="\n\n",
    )
    return 1 if problems or played.keys() != set(options.only) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except LocalStackError as error:
        sys.exit(str(error))
