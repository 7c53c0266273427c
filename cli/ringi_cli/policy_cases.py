"""A file of calls and the decisions expected for them, put through the gate's own evaluator."""

import contextlib
import sys
import time
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import to_jsonable_python

from ringi.core.errors import DefinitionError, ToolError
from ringi.core.settings import Options
from ringi.core.validation import describe
from ringi.definitions.agents import (
    Agent,
    cedar_set,
    listed_agents,
    reachable_tools,
    vocabulary_of,
    with_delegates,
)
from ringi.definitions.cedar.files import read_policy_file
from ringi.definitions.procedures import Procedure
from ringi.gate.policy import OUTSIDE_CALLER, Circumstances, Denial, evaluate, ruling_of
from ringi.gate.tool_code.runner import declared_facts
from ringi.wire.callers import Caller
from ringi_cli import inputs
from ringi_cli.errors import CommandError

MAX_CASES = 10_000


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Case(_Strict):
    name: str | None = None
    tool: str
    arguments: dict[str, Any] = {}
    facts: dict[str, Any] | None = None
    # The procedure of which the call is a step.
    procedure: str | None = None
    user: str = "customer-1"
    tenant: str = "tenant-a"
    groups: tuple[str, ...] = ()
    identity: Literal["verified", "vouched", "asserted", "service"] = "verified"
    client: str | None = None
    now: AwareDatetime | None = None
    # Whether untrusted text may have steered the call. None means only a call to a toolbox.
    untrusted: bool | None = None

    expect: Literal["allow", "review", "deny"]
    # Each of these must be among the rules that decided.
    rules: list[str] = []
    # For a review: the names of its stages, in order.
    stages: list[str] | None = None


class _File(_Strict):
    agent: str
    # The deployment's other agents and toolboxes, which a tenant's set may name too.
    others: list[str] = []
    case: list[Case] = Field(min_length=1, max_length=MAX_CASES)


class CaseResult(BaseModel):
    name: str
    decision: str | None = None
    rules: tuple[str, ...] = ()
    stages: list[str] = []
    # None if the case passed.
    fault: str | None = None


def import_agent(path: str) -> Agent:
    """From the current folder, as the CDK app does."""
    sys.path.insert(0, str(Path.cwd()))
    try:
        # Standard output is for the result, whatever the project prints as it loads.
        with contextlib.redirect_stdout(sys.stderr):
            return next(iter(listed_agents([path]).values()))
    except DefinitionError:
        raise
    except (ImportError, AttributeError, ValueError) as error:
        raise CommandError(f"Cannot import {path} from this folder: {error}.") from None


def run_file(file: Path, tenants_set: Path | None) -> list[CaseResult]:
    try:
        cases = _File.model_validate(tomllib.loads(inputs.file_text(file)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise CommandError(f"{file} is not TOML: {error}.") from None
    except ValidationError as error:
        where = f"{file} is wrong, with cases counted from 0."
        raise CommandError(f"{where} {describe(error)}.") from None
    agent, published = import_agent(cases.agent), []
    if tenants_set:
        text = read_policy_file(tenants_set)
        among = list(with_delegates([agent, *map(import_agent, cases.others)]).values())
        published.append(cedar_set(text, agent, "published", str(tenants_set), among).validated())
    results = []
    for number, case in enumerate(cases.case, 1):
        result = CaseResult(name=case.name or f"Case {number}")
        given = replace(_circumstances(case, agent), published=published)
        results.append(result.model_copy(update=_tried(case, agent, given)))
    return results


def _circumstances(case: Case, agent: Agent) -> Circumstances:
    untrusted = not agent.has_model if case.untrusted is None else case.untrusted
    source = "a tool" if agent.has_model else OUTSIDE_CALLER
    return Circumstances(
        caller=Caller(
            **case.model_dump(include={"user", "tenant", "groups", "identity", "client"})
        ),
        untrusted_sources=[source] if untrusted else [],
        now=case.now.timestamp() if case.now else time.time(),
    )


def _tried(case: Case, agent: Agent, given: Circumstances) -> dict[str, Any]:
    """A mistake in the case is a fault, even where it would end in the expected denial."""
    known, policy = vocabulary_of([agent]).tools, agent.policy
    if not (tool := known.get(case.tool)):
        return {"fault": f"There is no tool {case.tool!r}. The tools are: {', '.join(known)}."}
    if case.procedure:
        if not isinstance(procedure := known.get(case.procedure), Procedure):
            return {"fault": f"There is no procedure {case.procedure!r}."}
        policy = procedure.policy_for(tool, policy)
    try:
        if case.facts is not None:
            given = replace(given, facts=declared_facts(tool, case.facts))
    except ToolError as error:
        return {"fault": error.message}
    allowed, arguments = reachable_tools(agent).get(case.tool), to_jsonable_python(case.arguments)
    asserted = Options.model_fields["approvers_for_asserted"].default
    judged = evaluate(policy, allowed, arguments, given, asserted)
    if isinstance(judged, Denial):
        if judged.result.outcome != "denied":
            return {"fault": f"Its arguments are not valid. {judged.result.message}"}
        stages = []
    elif judged.awaits_facts:
        return {"fault": f"Rules read the facts of {case.tool}, so give the case facts."}
    else:
        stages = [stage.name for stage in judged.required.stages] if judged.required else []
    ruling = ruling_of(judged, agent.policy, given)
    by, fault = ", ".join(ruling.rules), None
    if ruling.decision != case.expect:
        fault = f"Expected {case.expect}, got {ruling.decision}, by {by}."
    elif absent := [rule for rule in case.rules if rule not in ruling.rules]:
        fault = f"Expected the rule {absent[0]}, got {by}."
    elif case.stages not in (None, stages):
        fault = f"Expected the stages {case.stages}, got {stages}."
    return {"decision": ruling.decision, "rules": ruling.rules, "stages": stages, "fault": fault}
