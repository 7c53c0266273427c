"""Read a tenant's published versions, and propose the next one."""

from ringi.core.errors import Conflicting, Invalid, NotFound
from ringi.core.identity import is_operator, require_policy_admin
from ringi.core.storage.pages import Page
from ringi.definitions.catalog import POLICY_TOOLBOX
from ringi.gate.calls.tool_requests import GateServices
from ringi.gate.published.records import InForce, PublishedVersion, read_version
from ringi.gate.published.sets import validated
from ringi.gate.published.toolbox import PUBLISH
from ringi.gate.services import CallServices
from ringi.loop.toolbox_calls.request import ToolboxCall
from ringi.loop.toolbox_calls.start import Made, make_publication
from ringi.wire.callers import Caller


def version_in_force(deployment: CallServices, caller: Caller) -> PublishedVersion:
    _require_reader(caller)
    in_force = deployment.store.latest(InForce(tenant=caller.tenant))
    lost = PublishedVersion(tenant=caller.tenant, number=in_force.version, digest=in_force.digest)
    return read_version(deployment.store, caller.tenant, in_force.version) or lost


def get_version(deployment: CallServices, caller: Caller, number: int) -> PublishedVersion:
    _require_reader(caller)
    if not (version := read_version(deployment.store, caller.tenant, number)):
        raise NotFound("version")
    return version


def list_versions(
    deployment: CallServices, caller: Caller, cursor: str | None, limit: int
) -> Page[PublishedVersion]:
    """Newest first."""
    _require_reader(caller)
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 9):
        raise Invalid("invalid_cursor", "The cursor is not one that a list returned as `next`.")
    latest = deployment.store.latest(InForce(tenant=caller.tenant)).version
    first = min(int(cursor), latest) if cursor else latest
    numbers = range(first, max(0, first - limit), -1)
    keys = [PublishedVersion(tenant=caller.tenant, number=each).key() for each in numbers]
    versions = deployment.store.existing(keys)
    return Page(versions, str(first - limit) if first > limit else None)


def propose_text(
    deployment: GateServices,
    caller: Caller,
    text: str,
    *,
    replaces: int | None = None,
    reason: str | None = None,
    idempotency_key: str | None = None,
) -> Made:
    """`replaces` is the version that the text was based on. It must still be in force."""
    require_policy_admin(caller)
    if not (rules := validated(deployment.catalog, text)):
        detail = "The text is empty. To remove every published rule, roll back to version 0."
        raise Invalid("invalid_policy", detail)
    version = PublishedVersion(tenant=caller.tenant, number=0, text=rules.text)
    return _propose(deployment, caller, version, replaces, reason, idempotency_key)


def propose_rollback(
    deployment: GateServices,
    caller: Caller,
    number: int,
    *,
    reason: str | None = None,
    idempotency_key: str | None = None,
) -> Made:
    """The old version must fit today's tools, as any other text must."""
    require_policy_admin(caller)
    version = get_version(deployment, caller, number).but(restores=number)
    validated(deployment.catalog, version.text, version.footing)
    return _propose(deployment, caller, version, None, reason, idempotency_key)


def _propose(
    deployment: GateServices,
    caller: Caller,
    proposed: PublishedVersion,
    replaces: int | None,
    reason: str | None,
    idempotency_key: str | None,
) -> Made:
    current = version_in_force(deployment, caller)
    if replaces not in (None, current.number):
        raise Conflicting(
            "policy_replaced",
            f"Version {current.number} is in force, and not {replaces}. Start from that one.",
        )
    rules = validated(deployment.catalog, proposed.text)
    has_the_same_tools = not rules or rules.footing == current.footing
    if proposed.text == current.text and has_the_same_tools and not current.is_lost:
        detail = f"Version {current.number} is in force, and already has this text."
        raise Conflicting("policy_unchanged", detail)
    arguments = {"text": proposed.text, "replaces": current.number, "restores": proposed.restores}
    request = ToolboxCall(toolbox=POLICY_TOOLBOX, tool=PUBLISH, arguments=arguments, reason=reason)
    return make_publication(deployment, caller, request, idempotency_key)


def _require_reader(caller: Caller) -> None:
    """An operator has to be able to see why calls are denied."""
    if not is_operator(caller):
        require_policy_admin(caller)
