"""A read and a harmless approved write, sent through a deployment's API by two signed-in users."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from ringi.client.transport import Api, JsonObject
from ringi.core.settings import machine_name, tool_function_name
from ringi.definitions.doctor import DOCTOR, ringi_doctor_read, ringi_doctor_write
from ringi_cli.errors import ApiError, CommandError, NoAnswer

PATIENCE_SECONDS = 120
READ, WRITE = ringi_doctor_read.name, ringi_doctor_write.name


class Trial:
    """Each step needs the one before it, and raises CommandError with the fix if it fails."""

    def __init__(self, deployment: str, requester: Api, approver: Api) -> None:
        self._deployment, self._requester, self._approver = deployment, requester, approver
        self._probe = secrets.token_hex(8)
        self._write: JsonObject = {}

    def take(self, step: Callable[[Self], str]) -> str:
        try:
            return step(self)
        except (ApiError, NoAnswer) as error:
            raise CommandError(f"{error} {self._fix_for(error)}") from None

    def reach(self) -> str:
        for api in (self._requester, self._approver):
            toolboxes = api.get("/v1/toolboxes")["items"]
            if not any(each["name"] == DOCTOR and each["can_call"] for each in toolboxes):
                raise CommandError(
                    f"Both users must be in the group {DOCTOR}. Run "
                    f"`ringi users groups NAME --add {DOCTOR} --create --stage {self._deployment}`."
                )
        return f"{self._requester.url} accepts both users' tokens"

    def read(self) -> str:
        run = self._call(self._requester, READ)
        if self._require(run, "ok", READ) != self._probe:
            raise CommandError(f"The tool gave a wrong result. {self._tool_fix(READ)}")
        return "A tool ran in its own function, and its result came back"

    def approve(self) -> str:
        self._write = run = self._call(self._requester, WRITE)
        if run["status"] != "waiting":
            self._require(run, "pending approval", WRITE)
        route = f"/v1/approvals/{run['approvals'][0]}"
        decision = {"decision": "approve", "digest": self._requester.get(route)["digest"]}
        self._require_own_approval_refused(route, decision)
        self._approver.send("POST", f"{route}/decision", decision)
        return "The write waited. Its requester could not approve it, and the other user did"

    def write(self) -> str:
        self._write = run = self._follow(self._requester, self._write, "running", "waiting")
        if run["status"] in ("running", "waiting"):
            raise CommandError(
                f"The write was approved, but did not end. Open {self._execution(run)} in Step "
                'Functions. If it is still in "Wait for approvers", allow the roles of the '
                f"functions {self._deployment}-api, -console, -gate and -reconciler to call "
                f"states:SendTaskSuccess. If not: {self._tool_fix(WRITE)}"
            )
        self._require(run, "created", WRITE)
        return f"It ran under the key {run['calls'][0]['key']}"

    def repeat(self) -> str:
        """As the other user, because the requester's own retry would just join the first run."""
        again = self._call(self._approver, WRITE)
        if self._require(again, "replayed", WRITE) != self._write["calls"][0]["result"]:
            raise CommandError(f"The write ran twice. {self._tool_fix(WRITE)}")
        return "Asked again, the ledger gave the first result, and nothing ran"

    def cancel(self) -> None:
        """Leave no approval waiting. The failure that led here has been reported already."""
        if self._write.get("status") in ("running", "waiting"):
            with suppress(CommandError):
                self._requester.send("POST", f"/v1/runs/{self._write['id']}/cancel")

    def _fix_for(self, error: ApiError | NoAnswer) -> str:
        domain = "If api_url is set, map that domain and base path to the API's stage."
        if isinstance(error, NoAnswer):
            return f"Check your network and the address's DNS record. {domain}"
        if error.code is None:
            return f"If a web ACL guards the API, let this machine through. {domain}"
        if error.status >= 500 and error.code != "paused":
            return f"The logs of the function {self._deployment}-api have the cause. {_DENIED}"
        return _FIXES.get(error.code, f"See the logs of the function {self._deployment}-api.")

    def _call(self, api: Api, tool: str) -> JsonObject:
        request = {"toolbox": DOCTOR, "tool": tool, "arguments": {"probe": self._probe}}
        return self._follow(api, api.send("POST", "/v1/calls", request), "running")

    def _follow(self, api: Api, run: JsonObject, *busy: str) -> JsonObject:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while run["status"] in busy and time.monotonic() < deadline:
            time.sleep(0.2)
            run = api.get(f"/v1/runs/{run['id']}", wait=2)
        return run

    def _require(self, run: JsonObject, outcome: str, tool: str) -> object:
        """The call's result, if it has this outcome."""
        [call] = run["calls"]
        if call["outcome"] == outcome:
            return call["result"]
        cause = call["message"] or run["detail"] or f"Its run is {run['status']}."
        raise CommandError(
            f"The call is {call['outcome']}, and should be {outcome}. {cause} "
            f"{self._tool_fix(tool)} Step Functions has {self._execution(run)}."
        )

    def _execution(self, run: JsonObject) -> str:
        """The API gives an execution's ARN only to operators, and these users need not be any."""
        return f"the execution {run['id']} of {machine_name(self._deployment, DOCTOR)}"

    def _require_own_approval_refused(self, route: str, decision: JsonObject) -> None:
        try:
            self._requester.send("POST", f"{route}/decision", decision)
        except ApiError as error:
            if error.code == "own_request":
                return
            raise
        raise CommandError(
            "The requester approved their own call. Pause your agents, and deploy Ringi unmodified."
        )

    def _tool_fix(self, tool: str) -> str:
        return (
            f"See the logs of the function {tool_function_name(self._deployment, tool)}. "
            "If it timed out in your VPC, give its subnets a route to DynamoDB and S3. "
            f"If an import failed, add the package to `requirements`. {_DENIED}"
        )


_DENIED = (
    "If access was denied, check the policy of your KMS key, and any service control policy or "
    "permissions boundary."
)
_SAME_TENANT = "The two users must be different people of one tenant."
_FIXES = {
    "not_found": f"Deploy this version of Ringi, if the deployment is older. {_SAME_TENANT}",
    "own_request": _SAME_TENANT,
    "unauthorized": "Check that api_url leads to this deployment's API, and not to another's.",
    "no_tenant": "Check that pool_tenant_claim names an attribute of the pool.",
    "paused": "Resume it with `ringi agents resume`.",
    "throttled": "Try again, or raise api_rate_limit.",
}
