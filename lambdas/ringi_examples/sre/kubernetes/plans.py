"""What each repair would change in a deployment, and the patch that changes only that. Pure."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from ringi import PreconditionFailed, Text, ToolError
from ringi_examples.sre.kubernetes import templates
from ringi_examples.sre.kubernetes.autoscalers import autoscalers_of, bounds_of, objection
from ringi_examples.sre.kubernetes.objects import Autoscaler, Deployment, ReplicaSet
from ringi_examples.sre.settings import Settings

RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"
CHANGE_CAUSE = "kubernetes.io/change-cause"


@dataclass(frozen=True, kw_only=True)
class Plan:
    deployment: Deployment
    # For the approver. They hold no status and no clock, which would void an approval at random.
    before: dict[str, Any]
    after: dict[str, Any]
    # The fields of the spec, and the deployment's own annotations, to set.
    spec: dict[str, Any] = field(repr=False)
    annotations: dict[str, str] = field(default_factory=dict)
    # Stands for whatever the change takes from outside the deployment.
    fingerprint: str = ""

    @property
    def version(self) -> str:
        metadata = self.deployment.metadata
        parts = [incarnation(self.deployment), str(metadata.generation), self.fingerprint]
        return ".".join(filter(None, parts))

    def patch(self, marks: dict[str, str]) -> list[dict[str, Any]]:
        """A JSON patch that the server applies whole, and only to the spec that was read."""
        metadata = self.deployment.metadata
        values: dict[str, Any] = {} if metadata.annotations else {"/metadata/annotations": {}}
        for name, text in (self.annotations | marks).items():
            values[f"/metadata/annotations/{name.replace('/', '~1')}"] = text
        values |= {f"/spec/{name}": value for name, value in self.spec.items()}
        return [
            # Not resourceVersion: that moves with the status, all the time while pods crash.
            {"op": "test", "path": "/metadata/uid", "value": metadata.uid},
            {"op": "test", "path": "/metadata/generation", "value": metadata.generation},
            *({"op": "add", "path": path, "value": value} for path, value in values.items()),
        ]


def incarnation(deployment: Deployment) -> str:
    """A deployment that is deleted and made again counts its generations from 1."""
    return deployment.metadata.uid.replace("-", "")[:8]


def restart(deployment: Deployment, now: datetime) -> Plan:
    _require_rolling(deployment)
    template = deployment.spec.template
    metadata = template.get("metadata", {})
    annotations = metadata.get("annotations", {}) | {RESTARTED_AT: now.isoformat()}
    replicas = deployment.spec.replicas
    if not replicas:
        raise PreconditionFailed(
            "no_change",
            Text(
                en="The deployment has no replicas to restart.",
                ja="再起動するレプリカがありません。",
            ),
        )
    same = {"replicas": replicas, "images": deployment.images}
    return Plan(
        deployment=deployment,
        before=same | {"pods": "those that run now"},
        after=same | {"pods": f"all replaced, by the strategy {deployment.spec.strategy.type}"},
        spec={"template": template | {"metadata": metadata | {"annotations": annotations}}},
    )


def require_within_bounds(replicas: int, settings: Settings) -> None:
    if not settings.min_replicas <= replicas <= settings.max_replicas:
        least, most = settings.min_replicas, settings.max_replicas
        raise ToolError(
            "out_of_bounds",
            Text(
                en=f"A deployment may be scaled only to from {least} to {most} replicas.",
                ja=f"レプリカ数は {least} から {most} までです。",
            ),
        )


def scale(deployment: Deployment, replicas: int, autoscalers: Sequence[Autoscaler]) -> Plan:
    _require_alive(deployment)
    current, own = deployment.spec.replicas, autoscalers_of(deployment, autoscalers)
    if replicas == current:
        raise PreconditionFailed(
            "no_change",
            Text(
                en=f"The deployment already has {replicas} replicas.",
                ja=f"レプリカ数はすでに {replicas} です。",
            ),
        )
    for each in own:
        if message := objection(each, current, replicas):
            raise PreconditionFailed(
                "autoscaled",
                Text(
                    en=message,
                    ja=f"{each.metadata.name} の自動スケーリングで元に戻されます。",
                ),
            )
    then = "may change this later, within its bounds:" if replicas else "is off at 0. Its bounds:"
    notes = [f"{each.metadata.name} {then} {bounds_of(each)}" for each in own]
    return Plan(
        deployment=deployment,
        before={"replicas": current},
        after={"replicas": replicas} | ({"autoscaler": "; ".join(notes)} if notes else {}),
        spec={"replicas": replicas},
    )


def rollback(deployment: Deployment, revision: int, history: Sequence[ReplicaSet]) -> Plan:
    _require_rolling(deployment)
    if not (target := next((each for each in history if each.revision == revision), None)):
        kept = ", ".join(str(each.revision) for each in history[:20]) or "none"
        raise PreconditionFailed(
            "revision_not_found",
            Text(
                en=f"There is no revision {revision}. These are kept: {kept}. "
                "A revision that was rolled back to has a new number.",
                ja=f"リビジョン {revision} はありません。残っているリビジョン: {kept}。"
                "ロールバック先になったリビジョンには、新しい番号が付きます。",
            ),
        )
    template = templates.template_of(target)
    if template == deployment.spec.template:
        raise PreconditionFailed(
            "no_change",
            Text(
                en=f"The deployment already runs revision {revision}.",
                ja=f"すでにリビジョン {revision} で動いています。",
            ),
        )
    before, after = templates.differences(deployment.spec.template, template)
    # Salted with a uid that no result shows, so that a hidden value cannot be guessed from it.
    salted = json.dumps([target.metadata.uid, template], sort_keys=True)
    # The controller copies this to the revision, which would else get the cause of the bad one.
    cause = target.metadata.annotations.get(CHANGE_CAUSE, "")
    has_cause = cause or CHANGE_CAUSE in deployment.metadata.annotations
    return Plan(
        deployment=deployment,
        before={"revision": deployment.revision, **before},
        after={"revision": revision, **after},
        spec={"template": template},
        annotations={CHANGE_CAUSE: cause} if has_cause else {},
        fingerprint=hashlib.sha256(salted.encode()).hexdigest()[:12],
    )


def _require_alive(deployment: Deployment) -> None:
    if deployment.metadata.deletion_timestamp:
        raise PreconditionFailed(
            "being_deleted",
            Text(en="The deployment is being deleted.", ja="デプロイメントは削除中です。"),
        )


def _require_rolling(deployment: Deployment) -> None:
    _require_alive(deployment)
    if deployment.spec.paused:
        raise PreconditionFailed(
            "deployment_paused",
            Text(
                en="The deployment is paused. Resume it first.",
                ja="デプロイメントは一時停止中です。先に再開してください。",
            ),
        )
