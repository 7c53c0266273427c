"""A run as it happens.

What may still change (the model's text, calls that are running) is drawn at the foot of a terminal
and wiped again. What is final is printed once, on stderr. The answer is left to the caller.
"""

import contextlib
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Self

from rich.cells import chop_cells
from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from ringi_cli import output
from ringi_cli.views import runs, steps

if TYPE_CHECKING:
    from ringi_cli.hints import Hints

_MOST_RUNNING = 5
_SECONDS_BETWEEN_REDRAWS = 0.125


class Progress:
    """Outside a `with` block, it prints only what is final."""

    def __init__(self, hints: "Hints", *, live_text: bool) -> None:
        self.asked: set[str] = set()
        self._hints = hints
        self._live_text = live_text
        self._cleanup = contextlib.ExitStack()
        self._text = ""
        self._running: dict[str, dict[str, Any]] = {}
        self._spinner = Spinner(output.symbol("dots", "line"), style="cyan")
        # Rich's own redrawing can come in the middle of a print, which then wipes the wrong lines.
        self._drawing = threading.Lock()
        self._live = Live(
            self,
            console=output.stderr,
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def __enter__(self) -> Self:
        if sys.stderr.isatty() and not output.stderr.is_dumb_terminal:
            self._cleanup.enter_context(_without_echo())
            self._cleanup.enter_context(self._live)
            self._cleanup.enter_context(self._spinning())
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def show(self, events: Iterable[dict[str, Any]], *, waiting: bool = False) -> None:
        with self._drawing:
            for event in events:
                self._show(event["type"], event["data"], event["agent"] if event["depth"] else "")
            self._spinner.text = output.text("Waiting" if waiting else "", "dim")
            if self._live.is_started:
                self._live.refresh()

    @contextlib.contextmanager
    def _spinning(self) -> Iterator[None]:
        over = threading.Event()

        def redraw() -> None:
            while not over.wait(_SECONDS_BETWEEN_REDRAWS):
                with self._drawing:
                    self._live.refresh()

        thread = threading.Thread(target=redraw, daemon=True)
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()

    def _show(self, kind: str, data: dict[str, Any], child: str) -> None:
        by = output.text(f"{child}: " if child else "", "dim")
        match kind:
            case "text":
                self._text += data["text"]
            case "reset":
                self._text = ""
            case "notice":
                self._text += f"\n\n{data['text']}"
            case "tool_call":
                self._running[data["id"]] = data
            case "plan":
                for line in runs.plan_lines(data):
                    output.note(line)
            case "reply" if data["calls"] and not child:
                self._text = ""
                if data["text"]:
                    output.show(output.quoted(data["text"], "italic"), output.stderr)
            case "progress":
                output.progress(f"{data['tool']}: {data['text']}")
            case "approval" if data["pending"]:
                asked = self._running.pop(data["id"], {})
                self.asked.add(data["id"])
                approval = self._hints.api.get(f"/v1/approvals/{data['id']}")
                output.note(by, runs.call_to(asked | approval, runs.WAITS))
                if summary := approval.get("summary"):
                    output.note(output.text(summary["en"], "bold"))
                for hint in self._hints.deciding(approval):
                    output.note(hint)
            case "call":
                self._running.pop(data["id"], None)
                self.asked.discard(data["id"])
                output.note(by, runs.call_line(data))
                for step in data.get("steps", ()):
                    output.note(by, "  ", steps.outcome_line(step))
                if comment := runs.comment_on(data):
                    output.show(comment, output.stderr)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        """No more than fits on the screen, since what has scrolled away cannot be wiped."""
        running = list(self._running.values())[:_MOST_RUNNING]
        room = max(1, console.height - len(running) - 2)
        # Escaping the text as a whole keeps a sequence inert however the tokens split it.
        lines = output.prose(self._text).plain.splitlines() if self._live_text else []
        rows = [
            row for line in lines[-room:] for row in chop_cells(line, options.max_width) or [""]
        ]
        yield from (Text(row, no_wrap=True) for row in rows[-room:])
        for call in running:
            line = runs.call_to(call, output.status("running"))
            line.truncate(options.max_width, overflow="crop")
            yield line
        yield self._spinner


@contextlib.contextmanager
def _without_echo() -> Iterator[None]:
    """An echoed Enter would move the cursor, and leave a line of text unwiped."""
    with contextlib.ExitStack() as cleanup:
        if sys.platform != "win32":
            import termios

            terminal = sys.stderr.fileno()
            with contextlib.suppress(OSError):
                if os.tcgetpgrp(terminal) == os.getpgrp():  # a background job would be stopped
                    modes = termios.tcgetattr(terminal)
                    cleanup.callback(termios.tcsetattr, terminal, termios.TCSANOW, list(modes))
                    modes[3] &= ~termios.ECHO
                    termios.tcsetattr(terminal, termios.TCSANOW, modes)
        yield
