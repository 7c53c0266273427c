"""The campaign's own local stack, with its model, its two servers and a frequent reconciler."""

import itertools
import json
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import httpx
from botocore.exceptions import BotoCoreError

from benchmarks.campaign import model
from benchmarks.campaign.lab import terms
from benchmarks.campaign.schedules import Schedule
from benchmarks.campaign.servers import Director, Provider, serving
from benchmarks.campaign.trials import Trial
from ringi_cli.local import accounts, stack
from ringi_cli.local.emulator.strain import strained
from ringi_cli.local.model import OfflineModel

RECONCILE_EVERY_SECONDS = 3
PROMPT_SECONDS = 0.06
# Two probes come before each schedule, so this also sets the campaign's fastest pace.
PROBE_PAUSE_SECONDS = 0.12
RECONCILER = "ringi-dev-reconciler"


class Bench:
    def __init__(self, local: stack.LocalStack, http: httpx.Client, trials: dict[str, Trial]):
        self.http, self._local, self._trials = http, local, trials
        self._cognito, self._lambda = local.client("cognito-idp"), local.client("lambda")
        self._states = local.client("stepfunctions")
        self._numbers, self._door = itertools.count(1), threading.Lock()
        # When the reconciler's latest finished pass began.
        self.reconciled_from = 0.0
        self._strain, self._strain_lock, self._lagging = ExitStack(), threading.Lock(), 0

    @contextmanager
    def lagging(self) -> Iterator[None]:
        """The emulator's indexes lag for as long as any schedule is inside this block."""
        with self._strain_lock:
            self._lagging += 1
            if self._lagging == 1:
                url = self._local.aws_endpoint_url
                self._strain.enter_context(strained(url, index_lag_seconds=terms.INDEX_LAG))
        try:
            yield
        finally:
            with self._strain_lock:
                self._lagging -= 1
                if not self._lagging:
                    self._strain.close()

    def _wait_for_room(self) -> None:
        """Past saturation, functions time out by themselves and their retries add to the load."""
        prompt_answers = 0
        while prompt_answers < 2:
            time.sleep(PROBE_PAUSE_SECONDS)
            asked_at = time.monotonic()
            self._states.list_activities()
            prompt = time.monotonic() - asked_at < PROMPT_SECONDS
            at_work = sum(trial.in_flight for trial in list(self._trials.values()))
            prompt_answers = prompt_answers + 1 if prompt or not at_work else 0

    def open_trial(self, schedule: Schedule) -> Trial:
        with self._door:
            self._wait_for_room()
        trial = Trial(schedule, f"trial-{next(self._numbers):05d}")
        self._trials[trial.tenant] = trial
        return trial

    def sign_up(self, tenant: str, name: str, groups: tuple[str, ...]) -> str:
        """The ID token of a new user."""
        user = {"UserPoolId": self._local.outputs["UserPoolId"], "Username": f"{name}.{tenant}"}
        attributes = [{"Name": "custom:tenant", "Value": tenant}]
        self._cognito.admin_create_user(**user, UserAttributes=attributes, MessageAction="SUPPRESS")
        self._cognito.admin_set_user_password(**user, Password=accounts.PASSWORD, Permanent=True)
        for group in groups:
            self._cognito.admin_add_user_to_group(**user, GroupName=group)
        signed_in = self._cognito.initiate_auth(
            ClientId=self._local.outputs["UserPoolClientId"],
            AuthFlow="USER_PASSWORD_AUTH",
            AuthParameters={"USERNAME": user["Username"], "PASSWORD": accounts.PASSWORD},
        )
        return str(signed_in["AuthenticationResult"]["IdToken"])

    def invoke(self, function: str, event: dict[str, Any]) -> bool:
        """False if the emulator was too busy to answer."""
        with suppress(BotoCoreError):
            self._lambda.invoke(FunctionName=function, Payload=json.dumps(event))["Payload"].read()
            return True
        return False

    def is_executing(self, run: dict[str, Any]) -> bool:
        with suppress(self._states.exceptions.ExecutionDoesNotExist):
            found = self._states.describe_execution(executionArn=self._local.execution_of(run))
            return bool(found["status"] == "RUNNING")
        return False

    @contextmanager
    def reconciling(self, every: int = RECONCILE_EVERY_SECONDS) -> Iterator[None]:
        stop = threading.Event()
        thread = threading.Thread(target=self._reconcile_until, args=(stop, every))
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def _reconcile_until(self, stop: threading.Event, every: int) -> None:
        took = 0.0
        while not stop.wait(max(every, 3 * took)):
            began = time.time()
            if self.invoke(RECONCILER, {}):
                self.reconciled_from = began
            took = min(time.time() - began, 10)


@contextmanager
def open_bench() -> Iterator[Bench]:
    trials: dict[str, Trial] = {}
    with (
        serving(Director, trials) as director,
        serving(Provider, trials) as provider,
        OfflineModel() as offline,
        stack.running(
            app=[sys.executable, "-m", "benchmarks.campaign.lab.app"],
            context={
                "stage": "dev",
                "lease_margin_seconds": str(terms.LEASE_MARGIN),
                "reconcile_after_seconds": str(terms.RECONCILE_AFTER),
            },
            converse_url=offline.url,
            function_environment={
                terms.DIRECTOR_VARIABLE: str(director),
                terms.PROVIDER_VARIABLE: str(provider),
            },
        ) as local,
        httpx.Client(
            base_url=local.api_url,
            timeout=120,
            trust_env=False,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
        ) as http,
    ):
        offline.script(model.MARKER, *[model.respond] * model.STEPS)
        bench = Bench(local, http, trials)
        with bench.reconciling():
            yield bench
        if offline.refusals:
            raise RuntimeError(
                f"Bedrock would have refused a request: {offline.refusals[0].refusal}"
            )
