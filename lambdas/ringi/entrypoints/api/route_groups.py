"""How the OpenAPI document groups the routes, and who may use each group."""

from typing import NamedTuple


class RouteGroup(NamedTuple):
    name: str
    # What follows /v1/ in the paths of its routes.
    resources: tuple[str, ...]
    description: str


GROUPS = (
    RouteGroup(
        "Runs",
        ("runs", "calls"),
        "Anyone in an agent's or a toolbox's `groups` may start a run of it. Its user and "
        "operators may read it and cancel it. Cancelling reports any effect that came first.",
    ),
    RouteGroup(
        "Sessions and memories",
        ("sessions", "memories", "erasures"),
        "A user reads and erases their own. Only an operator may erase a whole user.",
    ),
    RouteGroup(
        "Approvals",
        ("approvals", "decisions"),
        "Approvers, the requester and operators may read an approval. Its approvers decide it.",
    ),
    RouteGroup(
        "Deputies",
        ("deputies",),
        "A user of the pool names their own deputy. An operator may do so for anyone.",
    ),
    RouteGroup(
        "Effects",
        ("effects", "procedures", "settlements"),
        "These are for operators. An effect's requester may also ask to undo it. A settlement "
        "comes from a machine that an issuer lists in `settles`.",
    ),
    RouteGroup(
        "Published policy",
        ("policy",),
        "These are for members of `policy_admins`. Operators may read.",
    ),
    RouteGroup(
        "Agents and toolboxes",
        ("agents", "toolboxes", "agent-tokens"),
        "Anyone may list what is deployed. Anyone in a toolbox's `groups` may have an agent's "
        "token issued for it.",
    ),
    RouteGroup("Pauses and caps", ("pauses", "caps"), "These are for operators."),
    RouteGroup("Audit and reports", ("audit", "reports", "usage"), "These are for operators."),
)


def group_of(path: str) -> str:
    resource = path.split("/")[2]
    for group in GROUPS:
        if resource in group.resources:
            return group.name
    raise LookupError(f"Add {resource!r} to one of the GROUPS in {__name__}")
