"""The toolbox through which a tenant publishes. Every deployment has it.

Publishing is an ordinary write, so its approval, its place in the inbox and its audit trail are the
gate's own. The proposer is the requester, and so a second member has to approve.
"""

from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any

from ringi.core.audit_events import Event, actor_of
from ringi.core.errors import DefinitionError, Invalid, PreconditionFailed, ToolError
from ringi.core.identity import POLICY_ADMINS, is_policy_admin
from ringi.core.storage.store import retry_lost_races
from ringi.core.values import digest
from ringi.definitions.agents import Agent, all_tools
from ringi.definitions.catalog import POLICY_TOOLBOX
from ringi.definitions.policy import Policy
from ringi.definitions.toolboxes import Toolbox
from ringi.definitions.tools.tool import Call, Checked, Effect, tool
from ringi.gate.ledger.known_operations import KnownOperations
from ringi.gate.limits.pauses import move_fences
from ringi.gate.published.records import InForce, PublishedVersion, read_version
from ringi.gate.published.sets import lapses_of, validated
from ringi.gate.services import CallServices
from ringi.wire.codes import call_error
from ringi.wire.text import Text
from ringi.wire.values import JsonObject

# The name of the tool, and of its operation.
PUBLISH = "ringi_publish_policy"

_REPLACED = Text(
    en="Another version was published first. Propose the change again.",
    ja="先に別のバージョンが公開されました。あらためて申請してください。",
)
_LABELS = {
    "replaces": Text(en="Version replaced", ja="置き換えるバージョン"),
    "restores": Text(en="Version restored", ja="復元するバージョン"),
    "digest": Text(en="Digest of the new text", ja="新しい内容のダイジェスト"),
    "reads": Text(en="Digest of what its rules read", ja="ルールが参照する項目のダイジェスト"),
    "gives_up": Text(en="Tests that no longer apply", ja="適用されなくなる条件"),
}
# A preview has a limited size.
_MOST_LAPSES_SHOWN, _LONGEST_LAPSE = 12, 400


def with_publishing(
    agents: Mapping[str, Agent], deployment: Callable[[], CallServices]
) -> dict[str, Agent]:
    """`deployment` is called only when the tool runs, since its catalog holds this toolbox."""
    tools = all_tools(agents.values())
    names = {*agents, *(each.name for each in tools)}
    names.update(each.effect.operation for each in tools if each.effect)
    if taken := sorted(names & {POLICY_TOOLBOX, PUBLISH}):
        raise DefinitionError(f"Ringi publishes policies as {taken[0]!r}. Choose another name.")

    @tool(
        effect=Effect(
            operation=PUBLISH,
            entity=lambda args: "policy",
            repeatable=True,
            lookup=lambda args, call: _confirmed(deployment(), args.replaces + 1, call),
        ),
        check=lambda args, call: _check(deployment(), args, call),
        approver_group=POLICY_ADMINS,
        # It validates the whole set, and then moves each fence in a request of its own.
        timeout=timedelta(minutes=2),
        summary=_summary,
        labels=_LABELS,
    )
    def ringi_publish_policy(text: str, replaces: int, restores: int | None, call: Call) -> int:
        """Put a Cedar set in force for the caller's tenant, and return its version."""
        version = PublishedVersion(
            tenant=call.caller.tenant, number=replaces + 1, text=text, restores=restores
        )
        _store(deployment(), version, call)
        _confirmed(deployment(), version.number, call)
        return version.number

    # Slack cannot show the diff, so its message only links to the console.
    policy = Policy(approval_required=[PUBLISH], keep_out_of_slack=[PUBLISH])
    toolbox = Toolbox(POLICY_TOOLBOX, [ringi_publish_policy], policy, groups=[POLICY_ADMINS])
    return {**agents, POLICY_TOOLBOX: toolbox}


def _summary(args: Any, preview: Mapping[str, Any]) -> Text:
    number = args.replaces + 1
    if args.restores is None:
        return Text(
            en=f"Publish version {number} of the policy",
            ja=f"ポリシーのバージョン {number} を公開",
        )
    return Text(
        en=f"Roll the policy back to version {args.restores}, as version {number}",
        ja=f"ポリシーをバージョン {args.restores} の内容に戻す（バージョン {number}）",
    )


def _check(deployment: CallServices, args: Any, call: Call) -> Checked:
    """It runs again after the approval, when a deployment may have changed the tools."""
    if not is_policy_admin(call.caller):
        raise ToolError(call_error("not_permitted"), f"Only {POLICY_ADMINS} may publish.")
    if deployment.store.latest(InForce(tenant=call.caller.tenant)).version != args.replaces:
        raise PreconditionFailed(call_error("stale"), _REPLACED)
    try:
        rules = validated(deployment.catalog, args.text)
    except Invalid as refusal:
        raise ToolError(call_error("definition_changed"), refusal.detail) from None
    preview: JsonObject = {"replaces": args.replaces}
    if rules:
        # With this in the preview, the approval goes stale if a deployment changes what they read.
        reads = digest({name: read for name, read in rules.footing.items() if read})
        preview |= {"digest": rules.digest, "reads": reads}
        replaced = read_version(deployment.store, call.caller.tenant, args.replaces)
        if replaced and (lapses := lapses_of(deployment.catalog, args.text, replaced)):
            shown = [each[:_LONGEST_LAPSE] for each in lapses[:_MOST_LAPSES_SHOWN]]
            more = len(lapses) - len(shown)
            preview["gives_up"] = [*shown, f"And {more} more."] if more else shown
    return Checked(version=args.replaces, preview=preview)


def _store(deployment: CallServices, version: PublishedVersion, call: Call) -> None:
    rules, now = validated(deployment.catalog, version.text), deployment.now()
    number, text_digest = version.number, rules.digest if rules else None
    footing = rules.footing if rules else {}
    _bar_releases_that_ignore_it(deployment)
    before = deployment.store.latest(InForce(tenant=version.tenant))
    if before.version != number - 1:
        raise ToolError(call_error("stale"), _REPLACED, certain=True)
    groups = tuple(sorted(rules.groups)) if rules else ()
    # It goes in the run's own trail, beside the approval. No tool may write the operators' trail.
    event = Event(
        tenant=version.tenant,
        trail=call.run_id,
        id="policy/policy.published",
        type="policy.published",
        at=now,
        actor=actor_of(call.caller),
        resource="policy",
        detail={"policy_version": number, "published": text_digest, "restores": version.restores},
    )
    stored = version.but(
        digest=text_digest,
        footing=footing,
        published_at=now,
        run_id=call.run_id,
        claim=call.idempotency_key,
    )
    after = before.but(
        version=number, digest=text_digest, footing_digest=digest(footing), groups=groups
    )
    deployment.commit([stored, after, event])


@retry_lost_races
def _bar_releases_that_ignore_it(deployment: CallServices) -> None:
    """Release 0.1.0 would run without the tenant's rules. This makes its deployment stop."""
    known = deployment.store.latest(KnownOperations())
    if known.rolling_back:
        message = "An earlier release is being deployed, so nothing was published."
        raise ToolError(call_error("definition_changed"), message, certain=True)
    if (changed := known.storing(PUBLISH, ["published_policy"], None)) != known:
        deployment.commit([changed])


def _confirmed(deployment: CallServices, number: int, call: Call) -> int | None:
    """If this call stored the version, fence off older claims. After a crash, the lookup does."""
    store, tenant = deployment.store, call.caller.tenant
    stored = read_version(store, tenant, number)
    if not stored or stored.claim != call.idempotency_key:
        return None
    move_fences(store, store.latest(InForce(tenant=tenant)))
    return number
