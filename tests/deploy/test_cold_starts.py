"""What a cold start must not pay for. `benchmarks.peers` measures what it does pay for."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import ringi

NOT_FOR_A_STEP = (
    # Botocore alone makes Ringi's requests.
    "boto3",
    "s3transfer",
    # These load only in a deployment or an invocation that uses them.
    "aws_xray_sdk",
    "cedarpy",
    "jsonschema_rs",
    "mcp",
    "opentelemetry",
    # What clients are shown, and what shows it.
    "aws_lambda_powertools.event_handler",
    "ringi.entrypoints",
    "ringi.wire.approvals",
    "ringi.wire.runs",
    # The gate step's own work.
    "ringi.gate.grants",
    "ringi.gate.inbox",
)


@pytest.mark.parametrize(
    ("handler", "nor"), [("converse", "ringi.gate.worker"), ("tool", "ringi.loop.steps")]
)
def test_a_step_imports_only_its_own_work(handler, nor):
    program = f"import sys, ringi.handlers.{handler}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert f"ringi.handlers.{handler}" in loaded
    assert [name for name in (*NOT_FOR_A_STEP, nor) if name in loaded] == []


def test_no_pattern_of_a_field_counts_letters_of_any_script():
    r"""Pydantic compiles Unicode's letters once for each place: `\w{1,64}` takes about 35 ms."""
    counted = re.compile(r"(?:pattern=|_PATTERN = ).*(?:\\w|\\w[^\[\]]*\])\{.*")
    files = Path(ringi.__file__).parent.rglob("*.py")
    assert [line for file in files for line in counted.findall(file.read_text("utf-8"))] == []
