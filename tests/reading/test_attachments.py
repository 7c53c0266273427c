"""An approver is told of the files that came with the request."""

import base64

import pytest

from ringi_cli import output
from ringi_cli.views import approvals
from tests.reading.test_standings import erase_session, read

PHOTO = b"\x89PNG\r\n\x1a\n" + bytes(1500)
DISGUISED = "<img src=x>\n[bold]\u202efdp.txt"


def upload(name, content=b"A secret receipt"):
    return {"name": name, "data": base64.b64encode(content).decode()}


def test_the_files_of_that_message_are_listed_until_its_session_is_erased(lab, console, refund):
    earlier = lab.user("customer-1").ask("Hello", attachments=[upload("earlier.txt")])
    files = [upload("割れたカップ.png", PHOTO), upload(f"{'a' * 200}.txt")]
    run, approval_id = refund(session_id=earlier["session_id"], attachments=files)
    shown = read(lab, approval_id)["request_attachments"]
    assert shown == [
        {"name": "割れたカップ.png", "kind": "image", "format": "png", "size": 1508},
        {"name": f"{'a' * 30}…{'a' * 26}.txt", "kind": "document", "format": "txt", "size": 16},
    ]
    [listed] = lab.user("approver-1").read("/v1/approvals")["items"]
    assert listed["request_attachments"] == shown
    assert "割れたカップ.png PNG, 2 KB" in console.text(f"/approvals/{approval_id}")
    erase_session(lab, run)
    assert read(lab, approval_id)["request_attachments"] == []
    assert "カップ" not in console.page(f"/approvals/{approval_id}")


@pytest.mark.parametrize(("language", "words"), [("en", "were attached"), ("ja", "添付されて")])
def test_the_page_shows_a_name_as_text(console, refund, language, words):
    (_, plain), (_, with_a_file) = refund(), refund(attachments=[upload(DISGUISED)])
    assert words not in console.page(f"/approvals/{plain}", language)
    page = console.page(f"/approvals/{with_a_file}", language)
    assert words in page and "&lt;img src=x&gt;" in page
    assert "<img src=x>" not in page and "\u202e" not in page


def test_the_cli_shows_a_name_as_text(lab, refund, capsys):
    _, approval_id = refund(attachments=[upload(DISGUISED)])
    output.show(approvals.details(read(lab, approval_id)))
    shown = " ".join(capsys.readouterr().out.split())
    assert r'Attached "<img src=x>\n[bold]\u202efdp.txt" (txt, 16 bytes)' in shown
