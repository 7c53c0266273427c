"""When a request that waits for a run should read it again.

Each read costs a request to DynamoDB, and each pause delays the answer. So the reads are few while
the run is unlikely to end, and close together when it is likely to.
"""

from ringi.loop.agent_run import AgentRun

SHORTEST_PAUSE, USUAL_PAUSE, LONGEST_PAUSE = 0.08, 0.25, 0.5
# No run ends faster than this.
QUICKEST_RUN_SECONDS = 0.25


def pause_before_reading(run: AgentRun, now: float, waited: float) -> float:
    if run.has_model and not run.steps:
        return USUAL_PAUSE
    # The run may end with its next step, which should take about as long as its earlier ones.
    worked = run.working_ms / 1000
    expected = max(QUICKEST_RUN_SECONDS, worked + worked / max(run.steps, 1))
    early = run.created_at + expected - now
    if early > 0:
        return min(LONGEST_PAUSE, max(SHORTEST_PAUSE, early))
    # A run that has waited for a person is far overdue, and yet may end at any moment.
    overdue = min(-early, waited)
    return min(USUAL_PAUSE, max(SHORTEST_PAUSE, overdue / 2))
