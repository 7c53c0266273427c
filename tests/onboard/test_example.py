from ringi_examples.onboard import it
from tests.onboard.story import ask, tell


def test_a_failed_order_is_undone_and_a_second_try_is_done_once(sandbox, changes):
    tell(sandbox(it), lambda: [change for change, _ in changes])


def test_nobody_is_asked_about_someone_who_is_not_joining(sandbox, changes):
    run = ask(sandbox(it), employee="E-999")
    assert (run.status, run.calls[0].error, changes) == ("succeeded", "not_joining", [])
