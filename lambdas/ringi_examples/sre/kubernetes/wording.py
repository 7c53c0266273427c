"""How each repair reads to its approver, in English and Japanese."""

from typing import Any

from ringi import Text

LABELS = {
    "namespace": Text(en="Namespace", ja="名前空間"),
    "deployment_name": Text(en="Deployment", ja="デプロイメント"),
    "deployment": Text(en="Deployment", ja="デプロイメント"),
    "replicas": Text(en="Replicas", ja="レプリカ数"),
    "to_revision": Text(en="Revision to return to", ja="戻し先のリビジョン"),
    "revision": Text(en="Revision", ja="リビジョン"),
    "before": Text(en="Now", ja="変更前"),
    "after": Text(en="Afterwards", ja="変更後"),
    "images": Text(en="Images", ja="イメージ"),
    "pods": Text(en="Pods", ja="Pod"),
    "autoscaler": Text(en="Autoscaler", ja="オートスケーラー"),
}


def describe_restart(args: Any, preview: dict[str, Any]) -> Text:
    name, pods = preview["deployment"], preview["before"]["replicas"]
    return Text(
        en=f"Restart {name}, replacing {'its pod' if pods == 1 else f'all {pods} pods'}",
        ja=f"{name} を再起動し、{pods} 個の Pod をすべて入れ替え",
    )


def describe_scale(args: Any, preview: dict[str, Any]) -> Text:
    name, now = preview["deployment"], preview["before"]["replicas"]
    return Text(
        en=f"Change the replicas of {name} from {now} to {args.replicas}",
        ja=f"{name} のレプリカ数を {now} から {args.replicas} に変更",
    )


def describe_rollback(args: Any, preview: dict[str, Any]) -> Text:
    name, now = preview["deployment"], preview["before"]["revision"]
    return Text(
        en=f"Roll {name} back from revision {now} to {args.to_revision}",
        ja=f"{name} をリビジョン {now} から {args.to_revision} にロールバック",
    )
