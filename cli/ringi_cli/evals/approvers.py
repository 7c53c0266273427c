"""Play the people who decide what a run waits for."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ringi.client import ApiError, Approval, Client
from ringi_cli.evals.cases import Decision, Turn
from ringi_cli.evals.faults import Observed, listed_approvals, unexpected_so_far


class Undecided(Exception):
    """A decision cannot be made as it is written. The message is its case's fault."""


@dataclass(frozen=True)
class Approvers:
    client_of: Callable[[str], Client]
    # The users of a tenant whom the command may act as, when a decision names nobody.
    anyone_in: Callable[[str], Sequence[str]]

    def decide(
        self,
        requester: Client,
        turn: Turn,
        decision: Decision,
        seen: Observed,
        pending: Sequence[Approval],
    ) -> Approval:
        """Returns the approval as it was before the vote."""
        approval = _chosen(decision, pending)
        if decision.agrees:
            _require_expected(turn, seen, approval)
        is_own = approval.by_requester or approval.or_requester
        if decision.by:
            client = self.client_of(decision.by)
        else:
            client = requester if is_own else self._someone_for(approval)
        arguments = approval.arguments | decision.arguments if decision.arguments else None
        client.decide(approval, decision.decision, arguments=arguments, comment=decision.comment)
        return approval

    def _someone_for(self, approval: Approval) -> Client:
        named = [name for stage in approval.route if stage.state == "open" for name in stage.people]
        users = self.anyone_in(approval.requester.tenant)
        for user in sorted(users, key=lambda name: name not in named):
            client = self.client_of(user)
            # The API knows the rules of groups, stages and deputies, so each user asks it.
            with suppress(ApiError):
                if client.approval(approval.id).awaits_you:
                    return client
        stage = f" at the stage {approval.stage}" if approval.routed else ""
        raise Undecided(
            f"Nobody was found to decide {approval.tool}{stage}. Name a user who may, with `by`."
        )


def _chosen(decision: Decision, pending: Sequence[Approval]) -> Approval:
    for approval in pending:
        if decision.tool in (None, approval.tool) and decision.stage in (None, approval.stage):
            return approval
    waiting = (each.tool + (f" at {each.stage}" if each.routed else "") for each in pending)
    wanted = " at ".join(filter(None, [decision.tool or "a call", decision.stage]))
    raise Undecided(f"Expected to decide {wanted}, but what waits is {', '.join(waiting)}.")


def _require_expected(turn: Turn, seen: Observed, approval: Approval) -> None:
    """An approved call really runs, so a model's wrong call must never get a vote."""
    if fault := unexpected_so_far(turn.calls, seen.run, seen):
        raise Undecided(f"Nothing was approved. {fault}")
    if approval.id not in listed_approvals(turn.calls, seen.run, seen):
        raise Undecided(f"Nothing was approved. List {approval.tool} in its delegation's calls.")
