"""The counts that carry over to AWS, for the question with a slow model and tool.

Requests pass through a proxy here, which is why nothing is timed afterwards.
"""

from collections import Counter

from benchmarks.billing import unscheduled_lines
from benchmarks.load import peaks_mb, states_entered
from benchmarks.peers import cost
from benchmarks.peers.bench import PEERS, RINGI, Bench
from benchmarks.peers.contestants import SCHEDULED, Field, function_processes, short_name, warmed
from benchmarks.peers.questions import Question
from benchmarks.peers.report import Report
from benchmarks.round_trips_lab.tap import Forward, Request, Response, Tap
from ringi_cli.local.emulator.launch import prepare_functions
from ringi_cli.local.stack import LocalStack

STORE_SERVICES = ("dynamodb", "s3")
MOST_STATES = 6
MOST_STORE_REQUESTS = 30


def measure(bench: Bench, report: Report) -> None:
    exchanges: list[cost.Exchange] = []

    def relay(request: Request, forward: Forward) -> Response:
        response = forward()
        exchanges.append(cost.Exchange(request, response.body))
        return response

    with Tap() as tap:
        tap.relay = relay
        tap.emulator_url = bench.local.aws_endpoint_url
        prepare_functions(tap.emulator_url, endpoint_url=tap.url)
        with warmed(bench, 2, AWS_ENDPOINT_URL=tap.url) as field:
            _count(field, exchanges, report)


def _count(field: Field, exchanges: list[cost.Exchange], report: Report) -> None:
    local, seen = field.bench.local, {}
    earlier, old_lines = _invocations(local), unscheduled_lines(local)
    signers = {env["AWS_ACCESS_KEY_ID"]: name for name, _, env in function_processes()}
    history = [each for each in exchanges if each.request.signer in signers]
    for each in field.everyone:
        before = len(exchanges)
        each.take_turn(Question(field.bench.model, slow=True), "warm-up")
        if each is field.ringi:
            field.ringi.drain()
        seen[each.name] = exchanges[before:]
    invocations = _invocations(local) - earlier
    transitions = states_entered(local, local.execution_of(field.ringi.last_run))

    signers |= {env["AWS_ACCESS_KEY_ID"]: name for name, _, env in function_processes()}
    for name, made in seen.items():
        seen[name] = [each for each in made if signers.get(each.request.signer) not in SCHEDULED]
    requests = {name: [each.request for each in made] for name, made in seen.items()}
    stores = {name: [sum(map(_is_store, requests[name]))] for name in (RINGI, *PEERS)}
    if [0] in stores.values():
        raise SystemExit(f"Someone's requests went past the proxy: {stores}")
    others = {name: [len(requests[name]) - stores[name][0]] for name in stores}
    rows = {
        "Requests to DynamoDB and S3": stores,
        "Other AWS requests, model aside": others,
        "States entered": {RINGI: [transitions]},
        "Lambda invocations": {RINGI: [invocations.total()]},
    }
    report.table("Counts for that question, as a session's third turn", rows)
    report.target("Ringi's states entered", transitions, MOST_STATES)
    report.target("Ringi's requests to DynamoDB and S3", stores[RINGI][0], MOST_STORE_REQUESTS)
    by_function = Counter(signers[r.signer] for r in requests[RINGI] if _is_store(r))
    parts = {"Requests to DynamoDB and S3": by_function, "Lambda invocations": invocations}
    report.table(
        "Ringi's counts by function",
        {label: {f: [n] for f, n in sorted(counts.items())} for label, counts in parts.items()},
    )
    lines = list((unscheduled_lines(local) - old_lines).elements())
    cost.report_cost(report, cost.quantities(history, seen[RINGI], transitions, lines))


def _is_store(request: Request) -> bool:
    return request.service in STORE_SERVICES


def _invocations(local: LocalStack) -> Counter[str]:
    logged = {short_name(function): len(peaks) for function, peaks in peaks_mb(local).items()}
    return Counter({name: count for name, count in logged.items() if name not in SCHEDULED})
