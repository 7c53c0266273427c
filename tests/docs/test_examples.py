"""Every whole program in the manual runs as it is printed."""

import pytest

from ringi.testing import call
from tests.docs.pages import DOCS, blocks, is_a_whole_program
from tests.docs.programs import run

PROGRAMS = {
    f"{page.name}-{number}": code
    for page in sorted(DOCS.glob("*.md"))
    for number, code in enumerate(blocks(page))
    # tests/backends runs those that need PostgreSQL.
    if is_a_whole_program(code) and "TEST_DATABASE_URL" not in code
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_program_passes(name, request):
    run(PROGRAMS[name], request)


# The examples of cedar.md, later-effects.md and frameworks.md span several files. The tests in
# tests/cedar, tests/later and tests/frameworks put those together.
@pytest.mark.parametrize(
    "guide",
    [
        "delegation.md",
        "http-writes.md",
        "limits.md",
        "partial-refunds.md",
        "procedures.md",
        "published-policies.md",
        "routes.md",
        "sql-writes.md",
        "testing.md",
        "toolboxes.md",
        "undo.md",
        "untrusted-text.md",
        "what-approvers-read.md",
    ],
)
def test_a_guide_opens_with_a_whole_program(guide):
    assert is_a_whole_program(blocks(guide)[0])


def test_the_http_guide_fails_without_its_lookup(request):
    with pytest.raises(AssertionError, match="waits for an operator"):
        run(blocks("http-writes.md")[0].replace(", lookup=find_refund", ""), request)


def test_the_procedures_answer_is_as_its_page_says(sandbox, request):
    desk = sandbox(run(blocks("procedures.md")[0], request).it)
    ended = desk.approve(desk.ask("Set up E-7.", [call("onboard", employee="E-7"), "No."]))
    assert ended.notice == blocks("procedures.md", "text")[0].rstrip()
