"""Customers, approvers and an operator. They use the HTTP API, and note what they see."""

import threading
import time
import uuid
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import httpx

from benchmarks.campaign import model
from benchmarks.campaign.bench import Bench
from benchmarks.campaign.invariants import Decision, Evidence, Json, McpAnswer, seconds
from benchmarks.campaign.lab.terms import SHAPE_ATTRIBUTE, TOOLBOX
from benchmarks.campaign.route_invariants import ROUTE_GROUPS
from benchmarks.campaign.trials import Trial

# Far beyond any lease, so that only something that is really stuck runs out of it.
PATIENCE_SECONDS = 420
PATIENCE_FOR_EACH_RUN = 30
_GROUPS: dict[str, tuple[str, ...]] = {
    "customer": (),
    "stranger": (),
    "approver": ("approvers", "operators"),
    "rival": ("approvers",),
}
# The customer's own agent, which holds a token for the toolbox.
_MCP_CLIENT = "mcp client"
# This revision needs no handshake from a stateless server's client, and no `_meta`.
_MCP_HEADERS = {
    "Accept": "application/json, text/event-stream",
    "MCP-Protocol-Version": "2025-11-25",
}


class OutOfPatience(Exception):
    pass


class People:
    def __init__(self, bench: Bench, trial: Trial) -> None:
        self.evidence = Evidence()
        self._bench, self._trial = bench, trial
        self._began, self._patience = time.monotonic(), PATIENCE_SECONDS
        self._tokens: dict[str, str] = {}
        self._askers: dict[str, str] = {}
        self._lock = threading.Lock()

    def be_patient(self, waiting_for: str) -> None:
        if time.monotonic() > self._began + self._patience:
            raise OutOfPatience(f"{waiting_for} after {self._patience} seconds")

    def _token_of(self, who: str) -> str:
        groups = _GROUPS | ROUTE_GROUPS if self._trial.schedule.subject.route else _GROUPS
        with self._lock:
            if who not in self._tokens:
                self._tokens[who] = self._bench.sign_up(self._trial.tenant, who, groups[who])
            return self._tokens[who]

    def _send(
        self, who: str, path: str, body: Json | None, **headers: str
    ) -> httpx.Response | None:
        """None where the API failed, which leaves open whether it acted."""
        headers["Authorization"] = f"Bearer {self._token_of(who)}"
        with suppress(httpx.TransportError):
            method = "GET" if body is None else "POST"
            response = self._bench.http.request(method, path, json=body, headers=headers)
            if response.status_code < 500 and response.status_code != 429:
                return response
        return None

    def _insist(self, who: str, path: str, body: Json | None = None, **headers: str) -> Any:
        while (response := self._send(who, path, body, **headers)) is None:
            self.be_patient(f"{path} still fails")
            time.sleep(0.5)
        return response.raise_for_status().json()

    def _noted(self, run: Json) -> Json:
        """A tree is judged as one run, whose calls are those of its children."""
        ids = filter(None, (call["child_run_id"] for call in run["calls"]))
        run["asked_by"] = who = self._asker_of(run["id"])
        run["children"] = children = [self._insist(who, f"/v1/runs/{each}") for each in ids]
        if self._trial.schedule.subject.delegates:
            run["calls"] = [call for child in children for call in child["calls"]]
        if run["ended_at"]:
            self.evidence.told.append(run)
        return run

    def _asker_of(self, run_id: str) -> str:
        return self._askers.get(run_id, "customer")

    def ask(self, who: str, agent: str, prompt: str) -> str:
        self._patience += PATIENCE_FOR_EACH_RUN
        body: Json = {"agent": agent, "prompt": prompt}
        if shape := self._trial.schedule.subject.shape:
            body["session_attributes"] = {SHAPE_ATTRIBUTE: shape}
        run = self._insist(who, "/v1/runs", body, **{"Idempotency-Key": uuid.uuid4().hex})
        self._askers[run["id"]] = who
        return str(self._noted(run)["id"])

    def call(self) -> str:
        """Call the toolbox, with no idempotency key, and send it again until it is answered."""
        subject = self._trial.schedule.subject
        arguments = {"order_id": subject.order, "amount": model.AMOUNT}
        if subject.called_over == "mcp":
            return self._call_over_mcp({"name": subject.tool, "arguments": arguments})
        body = {"toolbox": TOOLBOX, "tool": subject.tool, "arguments": arguments}
        return str(self._noted(self._insist("customer", "/v1/calls", body))["id"])

    def _call_over_mcp(self, params: Json) -> str:
        if _MCP_CLIENT not in self._tokens:
            issued = self._insist("customer", "/v1/agent-tokens", {"toolbox": TOOLBOX})
            self._tokens[_MCP_CLIENT] = issued["token"]
        while True:
            body = {"jsonrpc": "2.0", "id": uuid.uuid4().hex, "method": "tools/call"}
            sent_at, path = time.time(), f"/mcp/{TOOLBOX}"
            answer = self._insist(_MCP_CLIENT, path, body | {"params": params}, **_MCP_HEADERS)
            if "result" in answer:
                said = answer["result"]["structuredContent"]
                self.evidence.mcp_answers.append(McpAnswer(sent_at, said))
                return str(said["run_id"])
            self.be_patient(f"{path} still answers {answer['error']}")
            time.sleep(0.5)

    def run(self, run_id: str) -> Json:
        return self._noted(self._insist(self._asker_of(run_id), f"/v1/runs/{run_id}"))

    def runs(self) -> list[Json]:
        return list(self._insist("customer", "/v1/runs")["items"])

    def cancel(self, run_id: str) -> None:
        self._noted(self._insist(self._asker_of(run_id), f"/v1/runs/{run_id}/cancel", {}))

    def approval(self, approval_id: str) -> Json:
        return dict(self._insist("approver", f"/v1/approvals/{approval_id}"))

    def decide(self, who: str, approval: Json, choice: str) -> bool:
        """Whether the API answered. It is sent once, so a lost wake-up is Ringi's to repair."""
        body, arguments = {"decision": choice, "digest": approval["digest"]}, approval["arguments"]
        if choice == "edit":
            body["arguments"] = arguments = arguments | {"amount": model.EDITED_AMOUNT}
        if choice == "send_back":
            body["comment"] = "Attach the receipt."
        sent_at = time.time()
        response = self._send(who, f"/v1/approvals/{approval['id']}/decision", body)
        status = None if response is None else response.status_code
        decision = Decision(approval["id"], choice, arguments, sent_at, status, who)
        self.evidence.decisions.append(decision)
        return status is not None

    def approve_all(self, who: str, approvals: list[Json]) -> None:
        """One batch, sent once. It opens with a stale decision, which must not stop the others."""
        ballots = [{"id": a["id"], "digest": a["digest"], "decision": "approve"} for a in approvals]
        stale, sent_at = ballots[0] | {"digest": "stale", "decision": "reject"}, time.time()
        response = self._send(who, "/v1/decisions", {"decisions": [stale, *ballots]})
        results = response.raise_for_status().json()["items"] if response else None
        sent = [("reject", approvals[0]), *(("approve", each) for each in approvals)]
        for number, (choice, approval) in enumerate(sent):
            # A decision that is not ok may have been stored before its function's error.
            status = 200 if results and results[number]["ok"] else None if number else 409
            decision = Decision(approval["id"], choice, approval["arguments"], sent_at, status, who)
            self.evidence.decisions.append(decision)

    def name_deputy(self, who: str, deputy: str) -> None:
        self._token_of(deputy)
        ends_at = (datetime.now(UTC) + timedelta(days=1)).isoformat()
        body = {"deputy": f"{deputy}.{self._trial.tenant}", "ends_at": ends_at}
        self._insist(who, "/v1/deputies", body)

    def procedures(self) -> list[Json]:
        return list(self._insist("approver", "/v1/procedures")["items"])

    def effects(self) -> list[Json]:
        return list(self._insist("approver", "/v1/effects")["items"])

    def resolve(self, effect: Json) -> None:
        """Settle an effect from the provider's books, as an operator would from its dashboard."""
        self.evidence.needed_an_operator = True
        quiet = time.time() >= seconds(effect["quiet_at"])
        payment = self._trial.account.find(effect["idempotency_key"])
        body = {"happened": bool(payment), "reason": "Read the books.", "fence": effect["fence"]}
        if payment:
            body["result"] = {"payment_id": payment.payment_id, "amount": payment.amount}
        if payment or quiet:
            self._send("approver", f"/v1/effects/{effect['id']}/resolution", body)
