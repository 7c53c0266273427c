"""Show a run as its events come."""

from typing import TYPE_CHECKING, Any

from ringi_cli import output
from ringi_cli.errors import CommandError
from ringi_cli.views.progress import Progress

if TYPE_CHECKING:
    from ringi.client.transport import Api
    from ringi_cli.hints import Hints


SHOWN_MODES = "messages,updates,custom"


def show(
    api: "Api", run_id: str, hints: "Hints", *, past_approvals: bool, live_text: bool
) -> str | None:
    """Show a run until it ends or waits. For one that waits, return the cursor to go on from."""
    from ringi.client.event_pages import pages

    with Progress(hints, live_text=live_text) as progress:
        for page in pages(api, run_id, SHOWN_MODES):
            progress.show(page["items"], waiting=page["status"] == "waiting")
            if page["status"] != "waiting" or past_approvals:
                continue
            if progress.asked:
                return str(page["next"])
            if api.get(f"/v1/runs/{run_id}").get("halted"):
                later = hints.command(f"runs show {run_id} --wait")
                output.note("A step is not settled yet. The run goes on by itself: ", later)
                return str(page["next"])
    return None


def follow(
    api: "Api", run_id: str, hints: "Hints", *, past_approvals: bool, live_text: bool
) -> dict[str, Any]:
    """The run, after it has been shown."""
    try:
        show(api, run_id, hints, past_approvals=past_approvals, live_text=live_text)
    except KeyboardInterrupt:
        output.note("The run goes on. To stop it: ", hints.command(f"runs cancel {run_id}"))
        raise
    except CommandError:
        output.note("To see how the run ends: ", hints.command(f"runs show {run_id} --wait"))
        raise
    return api.get(f"/v1/runs/{run_id}")
