"""Find the run behind an execution's input, or make one for an execution started by hand."""

from pydantic import ConfigDict, Field, ValidationError

from ringi.core.errors import Invalid
from ringi.core.identity import SERVICE_PREFIX, is_service_name
from ringi.core.settings import TENANT_PATTERN
from ringi.core.storage.records import Key
from ringi.core.validation import describe
from ringi.core.values import digest
from ringi.gate.runs.executions import RunServices
from ringi.loop.agent_run import AgentRun, agent_run_key, referenced_agent_run
from ringi.loop.requests.run_request import PromptText, Reference, RunRequest, SessionId
from ringi.loop.requests.start import create_run
from ringi.wire.callers import Caller
from ringi.wire.values import Json, Value

_RIGHT_FORM = (
    'Start the execution with {"prompt": "your question"}, '
    'and optionally "tenant", "user", "session_id" and "reference".'
)


class DirectRequest(Value):
    model_config = ConfigDict(extra="forbid")

    prompt: PromptText
    tenant: str | None = Field(None, pattern=TENANT_PATTERN)
    user: str | None = Field(None, min_length=1, max_length=128)
    session_id: SessionId | None = None
    reference: Reference | None = None
    # Another state machine adds this to link the two executions.
    AWS_STEP_FUNCTIONS_STARTED_BY_EXECUTION_ID: str = ""


class _FromTheApi(Value):
    model_config = ConfigDict(extra="forbid")

    run: str = Field(pattern=r"^[A-Za-z0-9_.-]{1,64}/[0-9a-f]{32}$")
    # With this, the Step Functions console links a child's execution to its parent's.
    AWS_STEP_FUNCTIONS_STARTED_BY_EXECUTION_ID: str = ""


def run_of_execution(
    deployment: RunServices, execution: str, started: float, given: Json
) -> Key[AgentRun]:
    """Raises Invalid for an input that names no run."""
    try:
        return referenced_agent_run(_FromTheApi.model_validate(given).run)
    except ValidationError:
        caller, _ = _parse(deployment, given)
        return agent_run_key(caller.tenant, _run_id(execution, started))


def open_execution(
    deployment: RunServices, agent: str, execution: str, started: float, given: Json
) -> Key[AgentRun]:
    key = run_of_execution(deployment, execution, started, given)
    if "prompt" in given:
        caller, request = _parse(deployment, given)
        asked = RunRequest(
            agent=agent,
            prompt=request.prompt,
            session_id=request.session_id,
            reference=request.reference,
        )
        create_run(deployment, caller, asked, _run_id(execution, started), execution)
    return key


def was_started_by_hand(run: AgentRun) -> bool:
    return not run.execution.endswith(f":{run.id}")


def bad_input(problem: str) -> Invalid:
    return Invalid("bad_input", f"{problem}. {_RIGHT_FORM}")


def _parse(deployment: RunServices, given: Json) -> tuple[Caller, DirectRequest]:
    if not isinstance(given, dict):
        raise bad_input("The input is not a JSON object")
    try:
        request = DirectRequest.model_validate(given)
    except ValidationError as error:
        raise bad_input(describe(error)) from None
    tenant = request.tenant or deployment.options.default_tenant
    user = request.user or deployment.options.default_user
    if not tenant or not user:
        raise bad_input('This deployment has no default caller, so give "tenant" and "user"')
    if is_service_name(user):
        raise bad_input(f'"user" cannot begin with "{SERVICE_PREFIX}"')
    return Caller(tenant=tenant, user=user, identity="asserted"), request


def _run_id(execution: str, started: float) -> str:
    # An execution's name can be used again 90 days after it closed.
    return digest([execution, int(started // 86_400)])[:32]
