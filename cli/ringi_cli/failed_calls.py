"""What to do about a call that failed or is in doubt."""

import contextlib
import shlex
from collections.abc import Iterable, Iterator
from typing import Any

from ringi_cli import output, target
from ringi_cli.errors import CommandError
from ringi_cli.hints import Hints

Call = dict[str, Any]

_BAD = ("error", "in_doubt")
_UNEXPLAINED = ("tool_failed", "outcome_unknown")
_LOGS_DOC = "docs/operations.md#logs-metrics-and-traces"


def explain(calls: Iterable[Call], hints: Hints) -> None:
    bad = [call for call in _with_delegated(calls, hints) if call["outcome"] in _BAD]
    if target.is_local(hints.stage):
        for run_id in dict.fromkeys(map(_run_of, bad)):
            _show_raised(run_id)
    else:
        unexplained = (call for call in bad if call["error"] in _UNEXPLAINED)
        for run_id in dict.fromkeys(map(_run_of, unexplained)):
            output.note(
                "If a tool raised, its function's log says where. ",
                f'Search with `filter run_id = "{run_id}"`: see {_LOGS_DOC}.',
            )
    for key in dict.fromkeys(call["key"] for call in bad if call["outcome"] == "in_doubt"):
        if key:
            _show_settling(key, hints)


def _run_of(call: Call) -> str:
    return str(call["id"]).partition("-")[0]


def _with_delegated(calls: Iterable[Call], hints: Hints) -> Iterator[Call]:
    for call in calls:
        yield call
        if child := call.get("child_run_id"):
            with contextlib.suppress(CommandError):
                yield from _with_delegated(hints.api.get(f"/v1/runs/{child}")["calls"], hints)


def _show_raised(run_id: str) -> None:
    from ringi_cli.local.tool_errors import raised_by

    for raised in raised_by(target.local_record(), run_id):
        place = f" at {raised.place}" if raised.place else ""
        output.note(f"{raised.tool} raised ", output.text(raised.error, "bold red"), place)
        output.show(output.quoted(raised.traceback), output.stderr)


def _show_settling(key: str, hints: Hints) -> None:
    resolve = f"effects resolve {shlex.quote(key)}"
    output.note("An operator looks for the effect downstream, and then settles it with one of:")
    for finding in ("--did-not-happen", "--happened --result JSON"):
        output.note("  ", hints.for_another(f"{resolve} {finding} --reason WHY"))
