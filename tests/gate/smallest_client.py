"""The least that a client of the gate must do: open a step with some calls, and close it."""

from ringi.core.storage.store import retry_lost_races
from ringi.gate.calls.outcomes import read_calls
from ringi.gate.policy import Denial, Permit
from ringi.gate.proposals import Draft, closed_step
from ringi.gate.published.records import InForce
from ringi.gate.run_endings import ending


def propose(deployment, run, calls, **about):
    """Stores a new run whose first step has these calls, each a tool's name and its arguments."""
    in_force = deployment.store.latest(InForce(tenant=run.tenant))
    draft, submitted = Draft(deployment, run, 1, in_force, **about), []
    for index, (tool, arguments) in enumerate(calls):
        ref = draft.ref(tool, index)
        match draft.judge(ref, arguments):
            case Permit() as permit:
                submitted.append(draft.accept(ref, permit))
            case Denial(result=refusal):
                submitted.append(draft.refuse(ref, arguments, refusal))
    requested = run.event("run.requested", run.created_at, run.caller)
    deployment.commit([run.but(open_step=1), requested, *draft.changes()])
    return submitted


@retry_lost_races
def close(deployment, seen, submitted):
    """Ends the run, and returns the result of each call."""
    run = deployment.store.latest(seen)
    refs = [each.ref for each in submitted if not each.refusal]
    states = read_calls(deployment.store, refs, closing=run, whole=True)
    results = [each.refusal or states[each.ref].result for each in submitted]
    reports = [state.report for state in states.values()]
    run, changes = closed_step(run, reports, results, deployment.now())
    deployment.commit([*changes, *ending(deployment, run, "succeeded", None)[1]])
    return results
