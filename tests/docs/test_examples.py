"""Every whole program in the manual runs as it is printed."""

import pytest

from ringi.testing import call
from ringi_cli.evals.cases import read_cases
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


def test_the_knowledge_guides_agent_finds_a_row_of_a_shift_jis_sheet(sandbox, tmp_path):
    (tmp_path / "faq").mkdir()
    sheet = "質問,回答\n送料はいくらですか,全国一律 500 円です\n"
    (tmp_path / "faq" / "faq.csv").write_text(sheet, encoding="shift_jis")
    exec(blocks("knowledge.md")[0], example := {"__file__": str(tmp_path / "agent.py")})
    asked = sandbox(example["agent"]).ask("送料は？", [call("search_faq", query="送料"), "500 円"])
    assert "全国一律 500 円です" in asked.calls[0].result["passages"][0]["text"]


def test_the_evals_guide_holds_valid_cases(tmp_path):
    (tmp_path / "evals.toml").write_text("\n".join(blocks("evals.md", "toml")), encoding="utf-8")
    assert [len(case.turns) for case in read_cases(tmp_path / "evals.toml")] == [1, 1, 2, 1]
