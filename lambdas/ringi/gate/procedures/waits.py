"""Wake a halted procedure whose effect was settled before anyone could tell its run."""

from ringi.gate.ledger.entry import entry_key
from ringi.gate.ledger.keys import EffectKey
from ringi.gate.runs.executions import RunServices
from ringi.gate.runs.record import Run
from ringi.gate.runs.task_tokens import park, wake


def has_news(deployment: RunServices, run: Run) -> bool:
    """Whether the run's procedure is halted on an effect that has since been settled."""
    effect = EffectKey.parse(run.procedure.awaits or "") if run.procedure else None
    if not effect:
        return False
    entry = deployment.store.get(entry_key(effect).abridged())
    return not entry or run.id not in entry.waiting_runs


def park_run(deployment: RunServices, reference: str, token: str) -> None:
    """A settlement that came before the token was stored found nothing to wake."""
    if (run := park(deployment, reference, token)) and has_news(deployment, run):
        wake(deployment, run)
