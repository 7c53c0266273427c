"""Lambda: keep the whole of each exception that a tool raises, for its developer.

Deployed code logs only an exception's type and frames, because its message may quote a customer.
So a worker here also writes the traceback to a file, and the function's log stays as on AWS.
"""

from pathlib import Path

from ministack.core import lambda_runtime as runtime

from ringi.core.settings import TOOL_VARIABLE
from ringi_cli.local.emulator.launch import EXCEPTIONS_FOLDER

# Runs inside each Python worker, once it has imported its handler.
PRELUDE = """
def _keeping_exceptions(handler):
    import contextlib, json, os, sys, traceback

    failures = sys.modules.get("ringi.gate.tool_code.failures")
    if not (failures and os.environ.get(TOOL_VARIABLE)):
        return handler
    log_error, tool = failures.log_error, os.environ[TOOL_VARIABLE]

    def log_and_keep(what, error, **ids):
        log_error(what, error, **ids)
        run_id = sys.modules["ringi.core.telemetry"].logger.get_current_keys().get("run_id")
        kept = {
            "tool": tool,
            "error": type(error).__name__,
            "bundle": os.path.dirname(sys.modules["ringi"].__path__[0]) + os.sep,
            "traceback": "".join(traceback.format_exception(error)),
        }
        path = os.path.join(FOLDER, f"{run_id}.jsonl")
        with contextlib.suppress(OSError), open(path, "ab", buffering=0) as file:
            file.write(json.dumps(kept).encode() + b"\\n")

    failures.log_error = log_and_keep
    return handler
"""


def apply() -> None:
    (folder := Path(EXCEPTIONS_FOLDER).resolve()).mkdir(exist_ok=True)
    prelude = PRELUDE.replace("TOOL_VARIABLE", repr(TOOL_VARIABLE))
    lookup = "getattr(mod, handler_name)"
    script = runtime._PYTHON_WORKER_SCRIPT.replace(lookup, f"_keeping_exceptions({lookup})")
    runtime._PYTHON_WORKER_SCRIPT = prelude.replace("FOLDER", ascii(str(folder))) + script
