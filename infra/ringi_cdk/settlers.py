"""Who may settle effects: the machines that issuers list, and the user's own functions."""

import re
from collections.abc import Sequence

from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from ringi import DefinitionError
from ringi.core.settings import TENANT_PATTERN
from ringi.core.storage.records import Table, tool_scope
from ringi.definitions.agents import all_tools
from ringi.entrypoints.webhooks import FUNCTION_VARIABLE, SETTLER_VARIABLE
from ringi.gate.ledger.keys import effect_scope
from ringi.operations.settlements import Settler
from ringi_cdk.rights import Rights
from ringi_cdk.runtime import Runtime

# Each takes two statements of one role's policies, which IAM limits in size.
MAX_TOOLS = 10


def check_issuers(runtime: Runtime) -> None:
    for issuer in runtime.settings.issuers:
        for subject, tools in issuer.settles.items():
            _operations(runtime, subject, tools)


def grant_settle(
    runtime: Runtime, grantee: iam.IGrantable, name: str, tools: Sequence[str], tenant: str | None
) -> lambda_.IFunction:
    """The grantee gets no right on a table. It may only invoke a function that keeps the rules."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,29}", name):
        raise DefinitionError(f"Rename the grant {name!r}: up to 30 letters, digits, - and _.")
    if runtime.node.try_find_child(f"Settler-{name}"):
        raise DefinitionError(f"A grant is already called {name!r}. Give this one another name=.")
    if tenant is not None and not re.fullmatch(TENANT_PATTERN, tenant):
        raise DefinitionError(f"{tenant!r} is not the name of a tenant.")
    operations = _operations(runtime, name, tools)
    if len(operations) > MAX_TOOLS:
        raise DefinitionError(f"A grant covers up to {MAX_TOOLS} tools. Make a second one.")
    rights: Rights = [
        (Table.AUDIT, ("put",), None),
        # To wake a run that waits for the effect.
        (Table.RUNS, ("read",), "run"),
        (Table.APPROVALS, ("query", "delete"), "tokens"),
    ]
    for tool, operation in operations.items():
        rights.append((Table.LEDGER, ("read", "put"), effect_scope(operation)))
        rights.append((Table.LIMITS, ("read", "put", "add"), tool_scope(tool)))
    function = runtime.settler_function(name, rights).function
    settler = Settler(name=f"grant:{name}", tools=tuple(operations), tenant=tenant)
    function.add_environment(SETTLER_VARIABLE, settler.model_dump_json())
    function.grant_invoke(grantee)
    # A second grant must not take the variable from the first.
    if isinstance(grantee, lambda_.Function) and not grantee.node.try_find_child(FUNCTION_VARIABLE):
        Construct(grantee, FUNCTION_VARIABLE)
        grantee.add_environment(FUNCTION_VARIABLE, function.function_name)
    return function


def _operations(runtime: Runtime, who: str, tools: Sequence[str]) -> dict[str, str]:
    writes = {t.name: t.effect.operation for t in all_tools(runtime.agents.values()) if t.effect}
    if isinstance(tools, str) or not tools:
        raise DefinitionError(f'List the tools whose effects {who} may settle, as in ["pay"].')
    for tool in tools:
        if tool not in writes:
            raise DefinitionError(
                f"{who} may settle {tool!r}, but no write has that name. "
                f"Try: {', '.join(writes) or 'none'}."
            )
    return {tool: writes[tool] for tool in tools}
