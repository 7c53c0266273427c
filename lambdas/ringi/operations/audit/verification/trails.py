"""Check one trail's events against its seals. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass

from ringi.operations.audit.seals import SEAL_FORMAT, Link, Page, Seal, chain, digest, time_of
from ringi.operations.audit.verification.keys import PublicKey
from ringi.operations.audit.verification.report import (
    EventRef,
    Kind,
    Line,
    Problem,
    Report,
    Unverifiable,
)
from ringi.operations.audit.verification.routes import BrokenRoute, follow, routes_in

# The function that timestamps an event also writes it, and no Lambda function runs longer than
# this.
LONGEST_DELAY_SECONDS = 900
# The stream's clock is coarse, and functions' clocks differ a little.
STREAM_SLACK_SECONDS = 60
CLOCK_SLACK_SECONDS = 5
RUN_ENDED = "run/run.ended"
_ONLY_WHILE_LIVE = (
    "run.requested",
    "run.ended",
    "policy.decided",
    "policy.rejudged",
    "effect.claimed",
    "approval.requested",
    "approval.voted",
    "approval.edited",
    "approval.approved",
    "approval.confirmed_by_requester",
    "approval.rejected",
    "approval.sent_back",
    "approval.stage_opened",
    "approval.escalated",
)


def require_known_format(statement: object) -> None:
    version = statement.get("format") if isinstance(statement, dict) else None
    if isinstance(version, int) and version > SEAL_FORMAT:
        raise Unverifiable(f"This export has format {version}. Upgrade Ringi to verify it.")


@dataclass(frozen=True)
class TrailCheck:
    key: PublicKey
    report: Report
    # The last page that holds the trail, and whether the file has too few of that page's lines.
    page: Page
    page_is_short: bool
    trail: str
    # The line after the trail's last.
    end: int

    def run(self, lines: Sequence[Line]) -> None:
        seals = self._seals([line for line in lines if "seal" in line.value])
        links: dict[str, tuple[int, Link]] = {}
        for number, seal in seals:
            for link in seal.events:
                links.setdefault(link.id, (number, link))
        events: dict[str, Line] = {}
        for line in lines:
            if "seal" in line.value:
                continue
            if events.setdefault(line.value["id"], line) is not line:
                self._event(line.number, "added", line.value["id"], "is in the file twice")
        self._sealed(links, events)
        self._unsealed(links, events)
        self._routes({name: line for name, line in events.items() if name in links})
        extent = self.page.trails.get(self.trail)
        if extent and extent.ended and RUN_ENDED not in links.keys() | events.keys():
            self._event(self.end, "cut_off", RUN_ENDED, "is missing, though the run has ended")
        self.report.trails += 1

    def _routes(self, sealed: dict[str, Line]) -> None:
        # Each is taken under the id that its seal lists, whatever it calls itself.
        for events in routes_in(
            line.value["event"] | {"id": name} for name, line in sealed.items()
        ):
            try:
                follow(events)
            except BrokenRoute as broken:
                self._event(sealed[broken.event].number, "broken_route", broken.event, broken.what)
            else:
                self.report.routes += 1

    def _fail(self, line: int, kind: Kind, message: str, event: str | None = None) -> None:
        self.report.problems.append(Problem(line, kind, message, self.trail, event))

    def _event(self, line: int, kind: Kind, event: str, what: str) -> None:
        self._fail(line, kind, f"The event {event} {what}.", event)

    def _seals(self, lines: Sequence[Line]) -> list[tuple[int, Seal]]:
        """The trail's own seals, in order, each with its line."""
        own: dict[int, tuple[int, Seal]] = {}
        for line in lines:
            seal = self._genuine(line)
            if seal and own.setdefault(seal.number, (line.number, seal))[1] != seal:
                self._fail(line.number, "broken_chain", f"There are two seals {seal.number}.")
        seals = [own[number] for number in sorted(own)]
        expected, previous = 1, ""
        for at, seal in seals:
            if seal.number != expected:
                self._fail(at, "missing_seal", f"Seal {expected} is missing.")
            elif seal.previous != previous or seal.head != chain(previous, seal.events):
                self._fail(at, "broken_chain", f"Seal {seal.number} does not follow the last.")
            expected, previous = seal.number + 1, seal.head
        extent = self.page.trails.get(self.trail)
        if extent and extent.seals >= expected:
            self._fail(self.end, "missing_seal", f"Seal {expected} is missing.")
        self.report.seals += len(seals)
        return seals

    def _genuine(self, line: Line) -> Seal | None:
        if not self.key.signed("seal", line.value):
            self._fail(line.number, "forged_seal", "A seal is forged or edited: it is not signed.")
            return None
        require_known_format(line.value["seal"])
        seal = Seal.model_validate(line.value["seal"])
        for name, here in (
            ("deployment", self.page.deployment),
            ("tenant", self.page.tenant),
            ("trail", self.trail),
        ):
            if (there := getattr(seal, name)) != here:
                message = f"A seal was moved here from the {name} {there}."
                self._fail(line.number, "moved_seal", message)
                return None
        return seal

    def _sealed(self, links: dict[str, tuple[int, Link]], events: dict[str, Line]) -> None:
        present = [name for name in links if name in events]
        in_file = sorted(present, key=lambda name: events[name].number)
        for wanted, found in zip(present, in_file, strict=True):
            if wanted != found:
                self._event(events[found].number, "reordered", wanted, f"belongs before {found}")
                break
        after, left = 0, len(present)
        for name, (seal_line, link) in links.items():
            if line := events.get(name):
                after, left = line.number, left - 1
                if digest(line.value["event"]) != link.digest:
                    self._event(line.number, "edited", name, "was edited")
                elif reason := self._why_added(line, link, links, events):
                    self._event(line.number, "added", name, f"was added: {reason}")
                else:
                    self.report.events += 1
                if link.written_at is None:
                    self.report.sealed_late.append(EventRef(self.trail, name))
            elif link.expires_at is not None and link.expires_at <= self.page.exported_at:
                self.report.expired += 1
            elif left or not (present or self.page_is_short):
                self._event(max(after, seal_line) + 1, "removed", name, "was removed")
            else:
                self._event(max(after, seal_line) + 1, "cut_off", name, "was cut off")

    def _why_added(
        self, line: Line, link: Link, links: dict[str, tuple[int, Link]], events: dict[str, Line]
    ) -> str | None:
        """Why a sealed event cannot be Ringi's own, if it cannot.

        Anything that is put in the table gets sealed, so a seal alone does not prove who wrote it.
        """
        event, here = line.value["event"], (self.page.tenant, self.trail, link.id)
        if (event.get("tenant"), event.get("trail"), event.get("id")) != here:
            return "it is not an event of this trail"
        written, at = link.written_at or 0, time_of(event)
        if written and abs(written - at) > LONGEST_DELAY_SECONDS + STREAM_SLACK_SECONDS:
            return "it was not written at the time that it gives"
        if event.get("type") not in _ONLY_WHILE_LIVE or RUN_ENDED not in links:
            return None
        ending, ended = links[RUN_ENDED][1], events.get(RUN_ENDED)
        late = bool(ending.written_at and written > ending.written_at + STREAM_SLACK_SECONDS)
        if ended and digest(ended.value["event"]) == ending.digest:
            late = late or at > time_of(ended.value["event"]) + CLOCK_SLACK_SECONDS
        return "it was written after its run had ended" if late else None

    def _unsealed(self, links: dict[str, tuple[int, Link]], events: dict[str, Line]) -> None:
        for name, line in events.items():
            if name in links:
                continue
            self.report.unsealed.append(EventRef(self.trail, name))
            if abs(self.page.exported_at - time_of(line.value["event"])) > LONGEST_DELAY_SECONDS:
                what = "is in no seal: it was added, its seal is gone, or sealing has stalled"
                self._event(line.number, "never_sealed", name, what)
