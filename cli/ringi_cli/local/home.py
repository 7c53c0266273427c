"""What a home folder knows of its local stack: a lock, a log, and a folder while it runs."""

import shutil
import uuid
from pathlib import Path

import psutil
from filelock import BaseFileLock, FileLock
from pydantic import BaseModel, ValidationError

from ringi_cli.local import processes
from ringi_cli.local.errors import LocalStackError
from ringi_cli.local.handle import LocalStack
from ringi_cli.local.options import Options

FOLDERS = "local-stack-" + "[0-9a-f]" * 12
RECORD = "stack.json"
EMULATOR = "emulator"
RELOAD_PROBLEM = "reload-problem.txt"


class Record(BaseModel):
    pid: int
    folder: str  # among the supervisor's arguments, so it tells that process from a reused pid
    options: Options
    source_key: str | None
    stack: LocalStack
    # How many updates have been tried. Each one may change which functions there are.
    updates: int = 0

    def code_lock(self) -> BaseFileLock:
        """Held while the functions' code is replaced, by an update or by the reloader."""
        return FileLock(Path(self.folder, "code.lock"))

    def supervisor(self) -> psutil.Process | None:
        return processes.find_marked(self.pid, self.folder)

    def reload_problem(self) -> str:
        file = Path(self.folder, RELOAD_PROBLEM)
        return file.read_text(encoding="utf-8") if file.exists() else ""

    def tell_reload_problem(self, problem: str) -> None:
        Path(self.folder, RELOAD_PROBLEM).write_text(problem, encoding="utf-8")

    def save(self) -> None:
        draft = Path(self.folder, f"{RECORD}.draft")
        draft.write_text(self.model_dump_json(), encoding="utf-8")
        draft.replace(draft.with_name(RECORD))


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self.log = self.path / "local-stack.log"

    def lock(self) -> BaseFileLock:
        """Held while a stack starts, is updated or stops."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            (self.path / "local-stack.lock").touch()
        except OSError as error:
            message = f"Cannot keep the local stack in {self.path}: {error.strerror}."
            raise LocalStackError(message) from error
        return FileLock(self.path / "local-stack.lock")

    def new_folder(self) -> Path:
        folder = self.path / f"local-stack-{uuid.uuid4().hex[:12]}"
        folder.mkdir(mode=0o700)
        return folder

    def running(self) -> Record | None:
        for folder in self.path.glob(FOLDERS):
            try:
                record = Record.model_validate_json((folder / RECORD).read_bytes())
            except (OSError, ValidationError):
                continue
            if record.folder == str(folder) and record.supervisor():
                return record
        return None

    def clear(self) -> None:
        """Remove what stacks left. One that still runs, unrecorded, stops when its folder goes."""
        for folder in self.path.glob(FOLDERS):
            shutil.rmtree(folder, ignore_errors=True)
