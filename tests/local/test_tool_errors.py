"""How a kept traceback is shown. tests/project/test_mistakes.py has one kept by a real worker."""

import json
import traceback
from types import SimpleNamespace

from ringi_cli.local.tool_errors import MOST_CHARACTERS, raised_by


def shown(tmp_path, statement):
    for name, code in (("ringi/runner.py", "def run(tool): tool()"), ("desk/tool.py", statement)):
        (file := tmp_path / name).parent.mkdir()
        file.write_text(code)
    exec(compile("def run(tool): tool()", tmp_path / "ringi/runner.py", "exec"), names := {})
    try:
        names["run"](lambda: exec(compile(statement, tmp_path / "desk/tool.py", "exec")))
    except Exception as error:
        text = "".join(traceback.format_exception(error))
    kept = {"tool": "pay", "error": "E", "bundle": f"{tmp_path}/", "traceback": text}
    (folder := tmp_path / "emulator" / "exceptions").mkdir(parents=True)
    (folder / "run.jsonl").write_text(f"{json.dumps(kept)}\n" * 2 + '{"half writ')
    [raised] = raised_by(SimpleNamespace(folder=tmp_path), "run")
    return raised


def test_it_keeps_the_cause_and_drops_ringis_frames(tmp_path):
    raised = shown(tmp_path, "\nraise ValueError('返金 failed') from KeyError('yen')")
    assert raised.place == "desk/tool.py:2"
    assert "KeyError: 'yen'" in raised.traceback
    assert raised.traceback.endswith("ValueError: 返金 failed")
    assert "runner.py" not in raised.traceback and "def run" not in raised.traceback


def test_a_huge_message_keeps_both_ends(tmp_path):
    raised = shown(tmp_path, "raise ValueError('first' + 'x' * 10**6 + 'last')")
    assert len(raised.traceback) < MOST_CHARACTERS + 100
    assert "ValueError: first" in raised.traceback and raised.traceback.endswith("xlast")
