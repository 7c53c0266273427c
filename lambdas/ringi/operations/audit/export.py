"""One signed page of an export. The sealer makes it, since nothing else may sign."""

import itertools
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from ringi.core.aws import client
from ringi.core.settings import Wiring
from ringi.core.storage.records import Table
from ringi.core.storage.store import Store
from ringi.loop.agent_run import agent_run_key
from ringi.operations.audit.export_scope import Candidate, Period, trails_of_tree
from ringi.operations.audit.seals import SEAL_FORMAT, Extent, Page, Scope, digest
from ringi.operations.audit.stored_events import StoredEvent, read_stored
from ringi.operations.audit.vault import THREADS, StoredSeal, Vault
from ringi.wire.values import JsonObject, Value

TRAILS_PER_PAGE = 25
# A page ends at the first seal after this many lines, far below Lambda's 6 MB.
LINES_PER_PAGE = 500


class PageRequest(Value):
    tenant: str
    scope: Scope
    # `PLACE` resumes after the trail at that place. `PLACE~N` resumes at seal N of the next trail.
    cursor: str | None


@dataclass(frozen=True)
class Trail:
    id: str
    ended: bool
    seals: list[StoredSeal]
    events: list[StoredEvent]

    @property
    def extent(self) -> Extent:
        return Extent(seals=self.seals[-1].number if self.seals else 0, ended=self.ended)

    def parts(self) -> Iterator[tuple[int, list[JsonObject]]]:
        """Each seal, followed by its events. Those that no seal lists follow the last."""
        left = {event.id: event for event in self.events}
        for number, versions in itertools.groupby(self.seals, key=lambda kept: kept.number):
            lines: list[JsonObject] = []
            for kept in versions:
                body = {"seal": kept.body.get("seal"), "signature": kept.body.get("signature")}
                lines.append({"trail": self.id, **body})
                links = kept.seal.events if kept.seal else ()
                lines += [self._line(left.pop(link.id)) for link in links if link.id in left]
            yield number, lines
        yield self.extent.seals, [self._line(event) for event in left.values()]

    def _line(self, event: StoredEvent) -> JsonObject:
        return {"trail": self.id, "id": event.id, "event": event.document}


@dataclass(frozen=True)
class Exporter:
    store: Store
    vault: Vault
    wiring: Wiring

    def page(self, request: PageRequest) -> list[JsonObject]:
        """The page's signed head, then its lines."""
        after, _, seal = (request.cursor or "").partition("~")
        candidates = list(itertools.islice(self._candidates(request, after), TRAILS_PER_PAGE + 1))
        names = [name for _, name in candidates[:TRAILS_PER_PAGE]]
        trails = self.read(request.tenant, list(filter(None, names)))
        lines: list[JsonObject] = []
        extents: dict[str, Extent] = {}
        first_seal, following, continues = int(seal or 0), None, None
        for count, (place, name) in enumerate(candidates):
            if count == TRAILS_PER_PAGE or len(lines) >= LINES_PER_PAGE:
                following = after
                break
            if name and (trail := trails.pop(name, None)):
                extents[name] = trail.extent
                if rest := _fill(lines, trail, first_seal):
                    following, continues = f"{after}~{rest}", name
                    break
            after, first_seal = place, 0
        page = Page(
            format=SEAL_FORMAT,
            deployment=self.wiring.deployment_id,
            tenant=request.tenant,
            scope=request.scope,
            exported_at=time.time(),
            cursor=request.cursor,
            next=following,
            trails=extents,
            continues=continues,
            lines=len(lines),
            digest=digest(lines),
        )
        return [self.vault.signed("page", page.model_dump(mode="json")), *lines]

    def _candidates(self, request: PageRequest, after: str) -> Iterator[Candidate]:
        scope, runs = request.scope, self.wiring.tables[Table.RUNS]
        if scope.since is None or scope.until is None:
            return trails_of_tree(self.store, request.tenant, str(scope.trail), after)
        period = Period(
            self.store, self.vault, runs, request.tenant, scope.since, scope.until, time.time()
        )
        return period.trails(after)

    def read(self, tenant: str, names: list[str]) -> dict[str, Trail]:
        """Read runs, then seals, then events.

        In that order, whatever a run or a seal refers to already exists when it is read.
        """
        runs = self.store.read({agent_run_key(tenant, name) for name in names})
        client("dynamodb")  # made before any thread needs it

        def one(name: str) -> Trail | None:
            run = runs.get(agent_run_key(tenant, name))
            seals = self.vault.read(self.vault.slots(tenant, name))
            events = read_stored(self.wiring.tables[Table.AUDIT], tenant, name, time.time())
            exists = run or seals or events
            return Trail(name, bool(run and run.ended), seals, events) if exists else None

        with ThreadPoolExecutor(THREADS) as pool:
            return {trail.id: trail for trail in pool.map(one, names) if trail}


def _fill(lines: list[JsonObject], trail: Trail, first_seal: int) -> int | None:
    """Add a trail's lines. If they do not all fit, returns the seal to go on from."""
    taken = None
    for number, part in trail.parts():
        if number < first_seal:
            continue
        if len(lines) >= LINES_PER_PAGE and number != taken:
            return number
        lines += part
        taken = number
    return None
