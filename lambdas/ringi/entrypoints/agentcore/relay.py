"""Answer one request: catch up on earlier runs, start its own, and relay what happens."""

import time
from collections.abc import Iterator

from botocore.exceptions import BotoCoreError, ClientError

from ringi.core.errors import OutOfService, Refused, TryAgain
from ringi.core.identity import same_person
from ringi.core.telemetry import log_error
from ringi.entrypoints.agentcore import notes
from ringi.entrypoints.agentcore.chats import MAX_EARLIER_RUNS, Chat, mark_told, take_turn
from ringi.entrypoints.agentcore.lines import KEEP_ALIVE, Lines
from ringi.entrypoints.agentcore.narrator import Failed, Narrator, news_of
from ringi.entrypoints.agentcore.payloads import Payload
from ringi.entrypoints.agentcore.settings import AgentCoreSettings
from ringi.gate.calls.tool_requests import GateServices
from ringi.gate.run_endings import close_if_dead
from ringi.gate.runs.tree import read_runs
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.turns import read_turn
from ringi.loop.events.reader import EventPage, follow
from ringi.loop.requests.run_access import wait_for_run
from ringi.loop.requests.run_request import ChatRequest
from ringi.loop.requests.start import start_run
from ringi.wire.callers import Caller
from ringi.wire.events import Mode

MODES: tuple[Mode, ...] = ("messages", "updates", "custom")
# The longest silence, and so about how long a stream outlives a client that has gone.
QUIET_SECONDS = 3
# For an earlier run that holds the session, such as one that has just been approved.
BUSY_SECONDS = 20
# AgentCore ends a stream after an hour.
LONGEST_STREAM_SECONDS = 55 * 60
READ_ATTEMPTS = 3

_PASSING = (TryAgain, ClientError, BotoCoreError)


class Relay:
    def __init__(
        self,
        deployment: GateServices,
        settings: AgentCoreSettings,
        caller: Caller,
        traceparent: str | None = None,
    ) -> None:
        self._traceparent = traceparent
        self._deployment, self._settings, self._caller = deployment, settings, caller
        self._lines = Lines()
        self._run: AgentRun | None = None
        self._told: list[str] = []

    def stream(self, payload: Payload, request: ChatRequest) -> Iterator[bytes]:
        """Never raises. A client that has gone stops it at a yield, and the run goes on."""
        chat = None
        try:
            chat = take_turn(self._deployment, self._caller, request.agent, payload)
            for _ in self._answer(chat, payload, request):
                yield self._lines.take() or KEEP_ALIVE
        except Exception as error:
            self._lines.error(self._refusal(error))
        self._lines.end(self._run.all_usage if self._run else None)
        yield self._lines.take()
        try:
            if chat and self._told:
                mark_told(self._deployment, chat.key(), self._told)
        except Exception as error:
            log_error("A chat will hear an outcome again", error)

    def _answer(self, chat: Chat, payload: Payload, request: ChatRequest) -> Iterator[None]:
        """Yields whenever the lines so far should be sent."""
        deployment, news = self._deployment, False
        busy_until = deployment.now() + BUSY_SECONDS
        for run in self._earlier_runs(chat, payload):
            while run.status == "running" and deployment.now() < busy_until:
                yield
                close_if_dead(deployment, run)
                run = wait_for_run(deployment, run, QUIET_SECONDS)
            for paragraph in news_of(
                self._settings, run, read_turn(deployment.store, run, approvals=False)
            ):
                self._lines.paragraph(paragraph)
                news = True
            self._told += [run.id] if run.ended else []
        hearsay = payload.hearsay() if chat.needs_history else ""
        request = request.but(session_id=chat.session_id, hearsay=hearsay)
        self._run = run = start_run(
            deployment, self._caller, request, chat.idempotency_key, self._traceparent
        )
        if news:
            self._lines.paragraph(notes.note("now", run.language))
        yield
        yield from self._relay(run)

    def _earlier_runs(self, chat: Chat, payload: Payload) -> list[AgentRun]:
        """The earlier runs to report on.

        With no session, take their ids from the client's history.
        """
        named = notes.runs_left_waiting(payload.said_by("assistant")) if chat.needs_history else []
        ids = list(dict.fromkeys([*named, *chat.earlier]))[-MAX_EARLIER_RUNS:]
        store, tenant = self._deployment.store, self._caller.tenant
        runs = read_runs(store, AgentRun, tenant, ids)
        if any(run.ancestors for run in runs):
            runs = read_runs(store, AgentRun, tenant, dict.fromkeys(run.root_id for run in runs))
        return [
            run
            for run in runs
            if same_person(run.caller, self._caller)
            and (run.caller.identity, run.agent) == (self._caller.identity, self._settings.agent)
        ]

    def _relay(self, run: AgentRun) -> Iterator[None]:
        now, narrator = self._deployment.now, Narrator(self._lines, self._settings, run.language)
        cursor, started, waited = None, now(), 0.0
        while True:
            before, was_waiting = now(), run.status == "waiting"
            patience = self._settings.wait_seconds - waited if was_waiting else QUIET_SECONDS
            page = self._next_page(run, cursor, min(patience, QUIET_SECONDS))
            self._run = run = page.run
            for event in page.events:
                narrator.tell(event)
            if (cursor := page.cursor) is None:
                self._told.append(run.id)
                return
            waited += now() - before if was_waiting else 0
            waited_out = run.status == "waiting" and waited >= self._settings.wait_seconds
            if (waited_out and not page.events) or now() - started > LONGEST_STREAM_SECONDS:
                self._lines.paragraph(notes.note("later", run.language))
                return
            yield

    def _next_page(self, run: AgentRun, cursor: str | None, seconds: float) -> EventPage:
        for _ in range(READ_ATTEMPTS - 1):
            try:
                return follow(self._deployment, run, cursor, MODES, seconds)
            except _PASSING as error:
                log_error("A run's events could not be read", error, run_id=run.id)
                time.sleep(1)
        return follow(self._deployment, run, cursor, MODES, seconds)

    def _refusal(self, error: Exception) -> Refused:
        if isinstance(error, Refused):
            return error
        log_error("A chat request failed", error, run_id=self._run.id if self._run else "")
        what_next = (
            f"The run {self._run.id} goes on. Send any message to hear what it changed."
            if self._run
            else "Send the message again."
        )
        if isinstance(error, _PASSING):
            detail = f"A service that Ringi depends on did not answer. {what_next}"
            return OutOfService("unavailable", detail)
        return Failed("internal_error", f"The front failed, and its log has the cause. {what_next}")
