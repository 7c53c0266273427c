"""Keep a run's records from expiring while it lives, and for `conversation_days` after it ends.

Each record expires `conversation_days` after it was written, which is enough for most runs. The
model step runs before every wait and at the end, so it is the one that renews those of a long run.
"""

from ringi.core.storage.records import Key, Record
from ringi.core.storage.store import Store, retry_lost_races
from ringi.definitions.agents import Agent, allowed_tools
from ringi.definitions.groups import reviews_of
from ringi.definitions.policy import seconds_to_decide
from ringi.gate.calls.proposal import Proposal, proposals_of
from ringi.gate.calls.record import GRANT_SECONDS, CallRecord
from ringi.gate.calls.reports import Report
from ringi.gate.policy import may_need_a_grant
from ringi.gate.runs.record import LONGEST_RUN_SECONDS
from ringi.gate.runs.tree import read_ancestors, read_below, read_runs
from ringi.gate.services import CallServices
from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.attachments import MOST_FILES, Content, content_key
from ringi.loop.conversation.attributes import SessionAttributes
from ringi.loop.conversation.messages import (
    Message,
    Reply,
    prompt_key,
    read_proposals,
    refs_with_records,
    turn_range,
)
from ringi.loop.requests.intents import Intent, intent_of
from ringi.loop.session import Session

# The longest that one call takes: Lambda's 15 minutes, the retries after a crash, and settling.
CALL_SECONDS = 3600
# A fraction of `conversation_days`, with two uses. An ended run's text may expire this much early,
# which saves renewing it. And if an execution dies during a wait, its text lasts at least this much
# longer than the wait.
LEEWAY = 0.1


def kept_until(deployment: CallServices, run: AgentRun) -> float:
    """Nothing that belongs to the run, or to any run of its tree, expires before this."""
    return run.kept_until or run.requested_at + _period(deployment)


def is_about_to_expire(deployment: CallServices, run: AgentRun, at: float = 0) -> bool:
    """Whether a waiting run's records are close to expiry, now or at the end of a later stage.

    That happens only if no model step renewed them for this wait, as in a long route or under
    release 0.1.0. The reconciler may not touch a transcript, so it wakes the run, and the gate step
    renews them.
    """
    return (
        kept_until(deployment, run) < max(at, deployment.now()) + _period(deployment) * LEEWAY / 2
    )


def renew_if_due(deployment: CallServices, run: AgentRun, reply: Reply | None) -> None:
    """Extend the records' expiry if the next wait could outlast it. A short run makes no request.

    `reply` holds the calls that are about to start.
    """
    now, period = deployment.now(), _period(deployment)
    kept, leeway = kept_until(deployment, run), period * LEEWAY
    if run.ended_at is not None and not run.ancestors:
        if run.kept_longer or kept < run.ended_at + period - leeway:
            _renew_tree(deployment.store, run, run.ended_at + period, shorten=run.kept_longer)
        return
    wait = _until_the_next_step(deployment, run, reply)
    if not run.kept_longer and kept >= now + max(wait + leeway, period - leeway):
        return
    [root] = read_runs(deployment.store, AgentRun, run.tenant, [run.root_id]) or [run]
    if root.ended:
        return
    # Every run of a tree picks the same length, so that none cuts short what another relies on.
    longest = _longest_in_tree(deployment, deployment.catalog.agents.get(root.agent))
    length = max(period, min(max(wait, longest), LONGEST_RUN_SECONDS) + leeway)
    _renew_tree(deployment.store, root, now + length, shorten=False)
    # Records written after this get the usual period, so `kept_until` can promise no more.
    _note_renewal(deployment, run, now + period, longer=length > period)


def _period(deployment: CallServices) -> int:
    return deployment.options.conversation_days * 86_400


def _until_the_next_step(deployment: CallServices, run: AgentRun, reply: Reply | None) -> float:
    """The longest time that can pass before a model step of this tree runs again.

    A parent asks for its own approvals once its children have ended, with no model step in between.
    If a child's execution is stopped, its wait and its ancestors' waits therefore add up.
    """
    above = sum(
        _longest_step(deployment, deployment.catalog.agents.get(a.agent)) for a in run.ancestors
    )
    agent = deployment.catalog.agents.get(run.agent)
    if run.ended or not reply or not agent:
        return above
    calls = [proposal for proposal in reply.proposals if not proposal.refusal]
    return above + _step_seconds(deployment, agent, len(calls), any(p.gated for p in calls))


def _longest_in_tree(deployment: CallServices, agent: Agent | None) -> float:
    if not agent:
        return 0
    below = (_longest_in_tree(deployment, delegate) for delegate in agent.delegates)
    return _longest_step(deployment, agent) + max(below, default=0)


def _longest_step(deployment: CallServices, agent: Agent | None) -> float:
    if not agent:
        return 0
    gated = any(may_need_a_grant(agent.policy, tool) for tool in allowed_tools(agent).values())
    return _step_seconds(deployment, agent, agent.policy.max_tool_calls, gated)


def _step_seconds(deployment: CallServices, agent: Agent, calls: int, gated: bool) -> float:
    # No call starts once the working time is used up, but the last one may take its time.
    work = min(agent.policy.timeout_ms / 1000 + CALL_SECONDS, calls * CALL_SECONDS)
    if not gated:
        return work
    waiting = seconds_to_decide(agent.policy, deployment.options)
    stages = [stage for review in reviews_of(agent) for stage in review.route or ()]
    # The gate step runs again as each stage opens, and renews the records if that is due.
    waiting = max([waiting, *(stage.timeout.total_seconds() for stage in stages if stage.timeout)])
    return work + waiting + GRANT_SECONDS + CALL_SECONDS


def _renew_tree(store: Store, root: AgentRun, until: float, *, shorten: bool) -> None:
    """The root's prompt comes last, since a turn is read only while it has its prompt."""
    for run in (*read_below(store, root), root):
        # Never shorten these two. They hold no text, and `audit_days` may keep them much longer.
        for key in (run.key(), Key(Session, run.session)):
            store.renew(key.kind, key.partition, until)
        proposals = read_proposals(store, run.session, run.turn)
        ranges: list[tuple[type[Record], str, str, str]] = [
            (kind, partition, "", "")
            for partition in sorted({ref.partition for ref in refs_with_records(store, proposals)})
            for kind in (CallRecord, Report)
        ]
        first, last = (content_key(run.session, run.turn, index).sort for index in (0, MOST_FILES))
        attributes = SessionAttributes(session=run.session).key().sort
        # From the prompt on: a recap that comes before it holds the text of earlier turns.
        messages = prompt_key(run.session, run.turn).sort, turn_range(run.turn, run.turn)[1]
        ranges += [
            (Proposal, proposals_of(run.tenant, run.id), "", ""),
            (Content, run.session, first, last),
            (SessionAttributes, run.session, attributes, attributes),
            (Message, run.session, *messages),
        ]
        # Without it, a call that has waited this long would not be known when it is sent again.
        intents = (intent_of(run.caller, run.agent, call) for call in proposals)
        for intent in () if run.has_model else filter(None, intents):
            store.renew(Intent, intent.name, until, shorten=shorten)
        for kind, partition, start, end in ranges:
            store.renew(kind, partition, until, start=start, end=end, shorten=shorten)


@retry_lost_races
def _note_renewal(deployment: CallServices, seen: AgentRun, until: float, *, longer: bool) -> None:
    run = deployment.store.latest(seen)
    line = (*read_ancestors(deployment.store, run), run)
    deployment.commit([r.but(kept_until=until, kept_longer=r.kept_longer or longer) for r in line])
