"""The API, driven from its own OpenAPI document."""

import json
import re
import subprocess
import sys
from pathlib import Path

CHECKS = (
    "not_a_server_error,status_code_conformance,"
    "content_type_conformance,response_schema_conformance"
)
PLACES = {"agent": "body", "trail": "query"}
PAUSE = "PUT /v1/pauses/{kind}/{name}"


def fuzz(example, folder, *options):
    token = example.user("operator-1").headers["Authorization"]
    done = subprocess.run(
        [
            *(Path(sys.executable).with_name("schemathesis"), "run", "openapi.json"),
            *("--url", example.local.api_url, "--checks", CHECKS, "--seed", "20261226"),
            *("--header", f"Authorization: {token}"),
            *("--max-examples", "25", "--no-color", "--generation-database", "none", *options),
        ],
        cwd=folder,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, re.sub(r"(.{500}).+", r"\1", done.stdout)[-12_000:] + done.stderr


def test_no_request_gives_a_server_error_or_a_response_off_its_schema(example, tmp_path):
    """Known ids are mixed in, so that answers with content are checked and not only refusals."""
    operator, order = example.user("operator-1"), example.new_order("operator-1")
    paid = operator.ask(f"Refund 100 yen on {order}")
    example.user("approver-1").approve_all(paid)
    operator.finish(paid)
    waiting = operator.ask(f"Refund 100 yen on {example.new_order('operator-1')}")
    known = {
        "run_id": [paid["id"], waiting["id"]],
        "session_id": [paid["session_id"]],
        "approval_id": [*paid["approvals"], *waiting["approvals"]],
        "effect_id": [operator.read("/v1/effects")["items"][0]["id"]],
        "agent": ["support"],
        "trail": [paid["id"]],
    }
    settings = [
        *(
            f"[dictionaries.{name}]\nvalues = {json.dumps(values)}"
            for name, values in known.items()
        ),
        "[parameters]",
        '"query.wait" = 0',
        *(
            f'"{PLACES.get(name, "path")}.{name}" = {{dictionary = "{name}", probability = 0.6}}'
            for name in known
        ),
    ]
    (tmp_path / "schemathesis.toml").write_text("\n".join(settings))
    (tmp_path / "openapi.json").write_text(operator.get("/openapi.json").text)
    # The fuzzer learns names from answers, and a paused agent answers 503. So pauses are apart.
    fuzz(
        example,
        tmp_path,
        "--exclude-name",
        PAUSE,
        "--report",
        "har",
        "--report-har-path",
        "sent.har",
    )
    fuzz(example, tmp_path, "--include-name", PAUSE, "--phases", "coverage,fuzzing")
    for kind in ("agents", "toolboxes"):
        for each in operator.read(f"/v1/{kind}")["items"]:
            assert not any(part["paused"] for part in (each, *each["tools"]))

    sent = json.loads((tmp_path / "sent.har").read_bytes())["log"]["entries"]
    answered = [
        f"{each['request']['method']} {each['request']['url'].removeprefix(example.local.api_url)}"
        for each in sent
        if each["response"]["status"] < 300
    ]
    paths = operator.read("/openapi.json")["paths"]
    never_read = {
        path
        for path in paths
        if "get" in paths[path]
        and not any(re.match(f"GET {re.sub('{.*?}', '[^/?]+', path)}(\\?|$)", a) for a in answered)
    }
    # This stack has no procedure. tests/console/test_procedures.py reads one.
    assert never_read <= {"/v1/procedures/{call_id}"}
