"""Decide many approvals in one request. Each decision stands or fails alone."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from ringi.core.errors import OutOfService
from ringi.gate import decisions
from ringi.gate.approvals.record import Approval
from ringi.gate.calls.tool_requests import GateServices
from ringi.wire.callers import Caller
from ringi.wire.statuses import Choice

# API Gateway gives up after 29 seconds. No decision begins after this long.
WORKING_SECONDS = 18
# Fewer than the 10 connections that a boto3 client keeps.
THREADS = 8


@dataclass(frozen=True, kw_only=True)
class Ballot:
    approval_id: str
    choice: Choice
    digest: str
    comment: str | None = None


def decide_each(
    deployment: GateServices, caller: Caller, ballots: Sequence[Ballot]
) -> list[Approval | Exception]:
    """For each ballot, in order: the approval as it then stands, or why it was not decided."""
    until = deployment.now() + WORKING_SECONDS
    results: dict[int, Approval | Exception] = {}

    def decide_in_order(numbers: list[int]) -> None:
        for number in numbers:
            try:
                results[number] = _decide(deployment, caller, ballots[number], until)
            except Exception as error:
                results[number] = error

    # Every decision rewrites its run, so those of one run would only make one another retry.
    by_run = defaultdict(list)
    for number, ballot in enumerate(ballots):
        by_run[ballot.approval_id.rsplit("-", 2)[0]].append(number)
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(decide_in_order, by_run.values()))
    return [results[number] for number in range(len(ballots))]


def _decide(deployment: GateServices, caller: Caller, ballot: Ballot, until: float) -> Approval:
    if deployment.now() >= until:
        raise OutOfService("unavailable", "Time ran out before this decision. Send it again.")
    return decisions.decide(
        deployment,
        caller,
        ballot.approval_id,
        choice=ballot.choice,
        digest=ballot.digest,
        comment=ballot.comment,
    )
