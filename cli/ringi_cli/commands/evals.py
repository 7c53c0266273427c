"""`ringi eval`: compare a model's calls with those that a file expects."""

import contextlib
import functools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ringi_cli import output, run_requests, target
from ringi_cli.commands.options import AgentName, As, AsJson, Stage, name
from ringi_cli.errors import CommandError

if TYPE_CHECKING:
    from ringi_cli.evals.results import Summary

MOST_USERS = 1000


def evaluate(
    file: Annotated[Path, typer.Argument(help="A TOML file of prompts and expected calls.")],
    agent: AgentName = None,
    repeat: Annotated[int, typer.Option(min=1, max=100, help="Runs of each case.")] = 1,
    allow_writes: Annotated[
        bool, typer.Option("--allow-writes", help="Really run the writes that need no approval.")
    ] = False,
    account: As = None,
    stage: Stage = None,
    as_json: AsJson = False,
) -> None:
    """Run a file of cases, and report pass rate, cost and latency."""
    from ringi.client import Client
    from ringi_cli.evals.approvers import Approvers
    from ringi_cli.evals.cases import read_cases
    from ringi_cli.evals.player import Player
    from ringi_cli.evals.results import summary_of

    cases = read_cases(file)
    api = target.connect(account, stage, default=target.CUSTOMER)
    default = agent or ("" if all(case.agent for case in cases) else run_requests.only_agent(api))
    model = api.get("/v1/agents")["items"][0]["model_id"]
    if offline := not stage and target.uses_the_offline_model():
        output.note("The model is the offline stand-in, so this says nothing of a real one.")
    results = []
    with contextlib.ExitStack() as clients:

        @functools.cache
        def client_of(user: str) -> Client:
            own = target.connect(name(user), stage, default=target.APPROVER)
            return clients.enter_context(Client(own.url, own.token))

        named = {each.by for case in cases for turn in case.turns for each in turn.decisions}
        if any(named) and not (stage or target.is_local(stage)):
            raise CommandError("RINGI_TOKEN is one user's, so a decision's `by` needs --stage.")
        # Find an unknown user now, before any case has cost something.
        for user in filter(None, named):
            client_of(user).approvals(limit=1)
        anyone_in = functools.cache(functools.partial(_local_users, stage))
        requester = clients.enter_context(Client(api.url, api.token))
        player = Player(requester, Approvers(client_of, anyone_in), allow_writes)
        for number, case in enumerate(cases, 1):
            for _ in range(repeat):
                results.append(result := player.play(number, case, case.agent or default))
                output.progress(f"Case {number}: {result.fault or 'passed'}")
    summary, model = summary_of(results), "offline stand-in" if offline else model
    if as_json:
        output.print_json({"model": model, **summary.model_dump()})
    else:
        _print(summary, model)
    if summary.passed < summary.runs:
        raise typer.Exit(1)


def _local_users(stage: str | None, tenant: str) -> list[str]:
    """On a deployment, the command votes only as those whom the file names."""
    from ringi_cli.users.directory import list_users
    from ringi_cli.users.pools import local_pool

    if not target.is_local(stage):
        return []
    users = list_users(local_pool(target.local_record().stack), MOST_USERS)["items"]
    return sorted(
        each["user"]
        for each in users
        if each["tenant"] in (tenant, None) and each["status"] != "disabled"
    )


def _print(summary: "Summary", model: str) -> None:
    cost = "no price is set" if summary.cost_usd is None else f"${summary.cost_usd:.4f}"
    fields = [
        ("Model", model),
        ("Passed", f"{summary.passed} of {summary.runs} ({summary.pass_rate:.0%})"),
        ("Cost", f"{cost}, {summary.tokens:,} tokens"),
        ("Latency", f"median {summary.median_seconds:.2f} s, p95 {summary.p95_seconds:.2f} s"),
    ]
    if tools := ", ".join(sorted({tool for each in summary.results for tool in each.withheld})):
        advice = "Pass --allow-writes, or add read_only=True to a tool that only reads."
        fields.append(("Not run", f"{tools}. {advice}"))
    for each in summary.results:
        if each.fault:
            run = f" (run {each.run_id})" if each.run_id else ""
            fields.append((f"Case {each.case}", each.fault + run))
    output.print_fields(fields)
