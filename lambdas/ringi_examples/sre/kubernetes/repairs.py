"""Restart, scale and roll back.

One patch makes the change and marks the deployment with the effect's idempotency key, so the
deployment itself can say whether an interrupted repair happened.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Generic, TypeVar

from pydantic import BaseModel, Field

from ringi import Call, Checked, Effect, PreconditionFailed, Text, ToolError, tool
from ringi_examples.sre.kubernetes import plans, wording
from ringi_examples.sre.kubernetes.arguments import Target
from ringi_examples.sre.kubernetes.cluster import Cluster, Rejected
from ringi_examples.sre.kubernetes.deployments import replica_sets
from ringi_examples.sre.kubernetes.listing import TOOL_TIMEOUT
from ringi_examples.sre.kubernetes.objects import Autoscaler, Deployment

# The server drops a request after cluster.VISIT_SECONDS. The rest is for the network and etcd.
LANDS_WITHIN = timedelta(seconds=30)

Args = TypeVar("Args", bound=Target)
TARGETS = ("namespace", "deployment_name")


class ScaleRequest(Target):
    replicas: int = Field(ge=0)


class RollbackRequest(Target):
    # With a default of "the one before", asking again would bring the bad revision back.
    to_revision: int = Field(ge=1, description="One of the revisions of get_deployment_status.")


class Repaired(BaseModel):
    namespace: str
    deployment_name: str
    operation: str
    note: str = "Kubernetes accepted the change. get_rollout_status says whether it has worked."


@dataclass(frozen=True)
class Repair(Generic[Args]):
    operation: str
    plan: Callable[[Args, Deployment, Cluster], plans.Plan]

    @property
    def effect(self) -> Effect:
        return Effect(
            operation=self.operation,
            entity=lambda args: f"{args.namespace}/{args.deployment_name}",
            repeatable=True,
            # A deployment is the team's, so a colleague who asks for the same repair hears of it.
            shared_result=True,
            lookup=self.find,
            lands_within=LANDS_WITHIN,
        )

    def check(self, args: Args, call: Call) -> Checked:
        cluster = Cluster(call, "repair")
        plan = self.plan(args, _read(cluster, args), cluster)
        name = f"{args.namespace}/{args.deployment_name}"
        preview = {"deployment": name, "before": plan.before, "after": plan.after}
        return Checked(preview=preview, version=plan.version)

    def apply(self, args: Args, call: Call) -> Repaired:
        cluster = Cluster(call, "repair")
        deployment = _read(cluster, args)
        if self._is_marked(deployment, call):
            return self._repaired(args)
        try:
            plan = self.plan(args, deployment, cluster)
            if plan.version != _approved_version(call):
                raise _stale()
            cluster.patch(deployment, plan.patch({self._mark: call.idempotency_key}))
        except (Rejected, PreconditionFailed):
            # Another delivery of this effect, or somebody else, may have come in between.
            latest = _read(cluster, args)
            if not self._is_marked(latest, call):
                if _changes_since_approval(latest, call) != 0:
                    raise _stale() from None
                raise
        return self._repaired(args)

    def find(self, args: Args, call: Call) -> Repaired | None:
        deployment = _read(Cluster(call, "repair"), args)
        if self._is_marked(deployment, call):
            return self._repaired(args)
        # Only the first change after the approved spec can be ours. A second may erase its mark.
        if _changes_since_approval(deployment, call) in (0, 1):
            return None
        raise ToolError("cannot_tell", "The deployment has changed too often to tell.")

    @property
    def _mark(self) -> str:
        return f"ringi/{self.operation}"

    def _is_marked(self, deployment: Deployment, call: Call) -> bool:
        return deployment.metadata.annotations.get(self._mark) == call.idempotency_key

    def _repaired(self, args: Args) -> Repaired:
        return Repaired(
            namespace=args.namespace, deployment_name=args.deployment_name, operation=self.operation
        )


def _read(cluster: Cluster, args: Target) -> Deployment:
    return cluster.get(Deployment, args.namespace, args.deployment_name)


def _approved_version(call: Call) -> str:
    return call.key.rpartition("-v")[2]


def _changes_since_approval(deployment: Deployment, call: Call) -> int | None:
    """None if this is another deployment of the same name."""
    incarnation, generation, *_ = _approved_version(call).split(".")
    if incarnation != plans.incarnation(deployment):
        return None
    return deployment.metadata.generation - int(generation)


def _stale() -> ToolError:
    return ToolError(
        "stale",
        Text(
            en="The deployment has changed since the preview. Nothing was done.",
            ja="プレビューの後にデプロイメントが変更されたため、何も実行していません。",
        ),
    )


def _plan_restart(args: Target, deployment: Deployment, cluster: Cluster) -> plans.Plan:
    return plans.restart(deployment, datetime.now(UTC))


def _plan_scale(args: ScaleRequest, deployment: Deployment, cluster: Cluster) -> plans.Plan:
    plans.require_within_bounds(args.replicas, cluster.settings)
    return plans.scale(deployment, args.replicas, list(cluster.each(Autoscaler, args.namespace)))


def _plan_rollback(args: RollbackRequest, deployment: Deployment, cluster: Cluster) -> plans.Plan:
    return plans.rollback(deployment, args.to_revision, replica_sets(cluster, deployment))


_restart = Repair("restart", _plan_restart)
_scale = Repair("scale", _plan_scale)
_rollback = Repair("rollback", _plan_rollback)


@tool(
    effect=_restart.effect,
    targets=TARGETS,
    check=_restart.check,
    summary=wording.describe_restart,
    labels=wording.LABELS,
    untrusted=True,
    timeout=TOOL_TIMEOUT,
)
def restart_deployment(args: Target, call: Call) -> Repaired:
    """Replace all of a deployment's pods with new ones. A person must approve it first."""
    return _restart.apply(args, call)


@tool(
    effect=_scale.effect,
    targets=TARGETS,
    check=_scale.check,
    summary=wording.describe_scale,
    labels=wording.LABELS,
    untrusted=True,
    timeout=TOOL_TIMEOUT,
)
def scale_deployment(args: ScaleRequest, call: Call) -> Repaired:
    """Set how many replicas a deployment has. A person must approve it first."""
    return _scale.apply(args, call)


@tool(
    effect=_rollback.effect,
    targets=TARGETS,
    check=_rollback.check,
    summary=wording.describe_rollback,
    labels=wording.LABELS,
    untrusted=True,
    timeout=TOOL_TIMEOUT,
)
def rollback_deployment(args: RollbackRequest, call: Call) -> Repaired:
    """Return a deployment to one of its earlier revisions. A person must approve it first."""
    return _rollback.apply(args, call)
