"""`ringi audit verify`, with no stack. `format1/` came from one, and must verify for good."""

import base64
import copy
import csv
import io
import json
from datetime import datetime
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils
from hypothesis import given, settings
from hypothesis import strategies as st

from ringi.core.audit_events import Event
from ringi.gate.approvals.record import Approval
from ringi.operations.audit.accounts import account_of
from ringi.operations.audit.seals import digest, to_sign
from ringi.operations.audit.verification.keys import PublicKey
from ringi.operations.audit.verification.report import Unverifiable
from ringi_cli.audit.exports import boundary
from ringi_cli.audit.files import write_csv
from ringi_cli.errors import CommandError
from tests.audit.office import check, kinds

FOLDER = Path(__file__).parent / "format1"
EXPORT, KEY_FILE = FOLDER / "export.jsonl", FOLDER / "key.pem"
TEXT, KEY = EXPORT.read_text(), PublicKey(KEY_FILE.read_text())
LINES = [json.loads(line) for line in TEXT.splitlines()]
EVENTS = [place for place, line in enumerate(LINES) if "event" in line]
SEALS = [place for place, line in enumerate(LINES) if "seal" in line]

OTHER = ec.generate_private_key(ec.SECP256R1())
OTHER_PEM = OTHER.public_key().public_bytes(
    serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
)


def signed_afresh(lines):
    """The export as a deployment with the key OTHER would have signed it."""

    def sign(kind, line):
        signature = OTHER.sign(
            to_sign(kind, line[kind]), ec.ECDSA(utils.Prehashed(hashes.SHA256()))
        )
        return line | {"signature": base64.b64encode(signature).decode()}

    body = [sign("seal", line) if "seal" in line else line for line in lines[1:]]
    return [sign("page", {"page": lines[0]["page"] | {"digest": digest(body)}}), *body]


def check_afresh(lines):
    return check(signed_afresh(lines), PublicKey(OTHER_PEM.decode()))


@pytest.fixture
def lines():
    return copy.deepcopy(LINES)


@pytest.fixture
def verify(offline, tmp_path):
    def run(content, key=KEY_FILE):
        file = tmp_path / "export.jsonl"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return offline("verify", file, "--key", key)

    return run


def test_an_export_and_an_approval_of_the_first_format_verify(offline):
    report = offline("verify", EXPORT, "--key", KEY_FILE, "--json").json()
    assert (report["verified"], report["events"], report["trails"]) == (True, len(EVENTS), 2)
    record = Approval.model_validate_json((FOLDER / "approval.json").read_bytes())
    account = account_of(record.id, record, [Event(**LINES[place]["event"]) for place in EVENTS])
    assert account.mismatches == []
    assert [(each.user, each.decision) for each in account.decisions] == [("approver-1", "edit")]


@pytest.mark.parametrize("place", EVENTS)
def test_the_first_problem_names_the_event_that_was_edited_or_removed(lines, place):
    name = lines[place]["id"]
    lines[place]["event"]["resource"] += "x"
    lines[-1]["event"]["later"] = True
    assert kinds(check(lines, KEY))[0] == ("edited", name)
    del lines[place]
    assert kinds(check(lines, KEY))[0] in (("removed", name), ("cut_off", name))


def test_events_that_changed_places_are_named(lines):
    first, second = EVENTS[:2]
    lines[first], lines[second] = lines[second], lines[first]
    assert kinds(check(lines, KEY))[0] == ("reordered", LINES[first]["id"])


@pytest.mark.parametrize("kept", range(1, len(LINES)))
def test_a_file_cut_after_any_line_fails(kept):
    found = kinds(check(LINES[:kept], KEY))
    if kept in EVENTS:
        assert found[0] == ("cut_off", LINES[kept]["id"])
    else:
        assert ("missing_seal", None) in found


def test_a_file_that_ends_with_a_page_that_is_not_the_last_fails(lines):
    lines[0]["page"]["next"] = "more"
    assert kinds(check_afresh(lines)) == [("cut_off", None)]


def test_a_whole_trail_dropped_from_the_file_is_named():
    trail = LINES[-1]["trail"]
    report = check([line for line in LINES if line.get("trail") != trail], KEY)
    assert (report.problems[0].kind, report.problems[0].trail) == ("missing_seal", trail)


def test_an_event_slipped_into_the_file_cannot_pass_as_not_sealed_yet(lines):
    lines.append(lines[-1] | {"id": "new"})
    assert kinds(check(lines, KEY)) == [("altered_export", None)]


def test_an_unsealed_event_is_listed_while_it_is_new_and_fails_once_it_is_old(lines):
    lines.append(lines[-1] | {"id": "new"})
    report = check_afresh(lines)
    assert (report.problems, [each.event for each in report.unsealed]) == ([], ["new"])
    lines[0]["page"]["exported_at"] += 3600
    assert kinds(check_afresh(lines)) == [("never_sealed", "new")]


def test_a_seal_of_another_deployment_is_named_even_under_the_same_key(lines):
    lines[SEALS[-1]]["seal"]["deployment"] = "staging"
    assert "from the deployment staging" in check_afresh(lines).problems[0].message


def test_a_seal_that_follows_another_history_breaks_the_chain(lines):
    lines[SEALS[1]]["seal"]["previous"] = "0" * 64
    assert kinds(check_afresh(lines)) == [("broken_chain", None)]


def test_a_later_format_asks_for_an_upgrade(lines):
    lines[0]["page"]["format"] = 2
    with pytest.raises(Unverifiable, match="Upgrade"):
        check_afresh(lines)


def paths(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for name in value if isinstance(value, dict) else range(len(value)):
            yield from paths(value[name], (*path, name))


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    path=st.sampled_from([path for path in paths(LINES) if len(path) > 1]),
    value=st.sampled_from([None, True, -1, 1e300, "", "é", [], [[]], {}, {"format": 1}]),
)
def test_no_change_to_any_value_passes_or_crashes(path, value):
    changed = holder = copy.deepcopy(LINES)
    for name in path[:-1]:
        holder = holder[name]
    if json.dumps(holder[path[-1]]) == json.dumps(value):
        return
    holder[path[-1]] = value
    try:
        assert check(changed, KEY).problems
    except (CommandError, Unverifiable) as error:
        assert "not signed" in str(error)


RESAVED = {
    "BOM and CRLF": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "blank lines": "\n" + TEXT.replace("\n", " \n\n"),
    "no last newline": TEXT.rstrip(),
    "reformatted": "\n".join(json.dumps(x, ensure_ascii=False, sort_keys=True) for x in LINES),
    "whole numbers rewritten": TEXT.replace(".0,", ",").replace(".0}", "}"),
    "Shift JIS": TEXT.encode("cp932"),
}


@pytest.mark.parametrize("form", RESAVED)
def test_a_resaved_file_verifies_alike(verify, form):
    assert verify(RESAVED[form]).out == verify(TEXT).out != ""


UNREADABLE = {
    "not UTF-8": TEXT.encode("utf-16"),
    "UTF-16": TEXT.encode("utf-16-le"),
    "empty": "\n",
    "ends early": TEXT[:-20],
    "start was cut off": TEXT.partition("\n")[2],
    "reformatted": json.dumps(LINES[0], indent=2),
    "each name once": TEXT.replace('"actor":', '"actor":null,"actor":', 1),
    "plain JSON object": "[" * 100 + "]" * 100,
    "CSV holds no seals": '\ufeff"time_utc","tenant"\r\n',
    "longer than": "{" * 3_000_000,
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_a_file_that_cannot_be_read_fails_with_its_cause(verify, cause):
    outcome = verify(UNREADABLE[cause])
    assert (outcome.code, outcome.out) == (1, "")
    assert cause in outcome.err


def test_the_key_is_pem_or_base64_and_never_comes_from_the_export(verify, offline, tmp_path):
    key = tmp_path / "key"
    key.write_text("\ufeff" + "".join(KEY_FILE.read_text().splitlines()[1:-1]) + "\r\n", "utf-8")
    assert verify(TEXT, key).code == 0
    key.write_bytes(OTHER_PEM)
    assert "another deployment's" in verify(TEXT, key).err
    assert "not an elliptic-curve public key" in verify(TEXT, EXPORT).err
    assert offline("verify", EXPORT).code == 2


def test_a_name_from_the_file_cannot_act_on_the_terminal(verify, lines):
    lines.append(lines[-1] | {"id": "\x1b[2J\nVerified"})
    outcome = verify("\n".join(map(json.dumps, lines)))
    assert outcome.code == 1
    assert "\x1b" not in outcome.out
    assert "\nVerified" not in outcome.out


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@A1", " =1", "＝1+1", "\t=1", "a\r=1"])
def test_no_cell_of_a_csv_is_a_formula(lines, text):
    lines[-1]["event"]["actor"]["user"] = text
    write_csv(lines, file := io.StringIO())
    rows = list(csv.DictReader(file.getvalue().splitlines()))
    assert len(rows) == len(EVENTS)
    assert rows[-1]["user"][0] in "'\\a"


@pytest.mark.parametrize(
    "typed", ["2026-04-01", "2026/4/1", "２０２６年４月１日", " 2026.04.01 ", "20260401"]
)
def test_a_day_is_read_however_it_is_spelled_and_closes_at_its_end(typed):
    assert boundary(typed, closing=False) == datetime(2026, 4, 1).astimezone()
    assert boundary(typed, closing=True) == datetime(2026, 4, 2).astimezone()


@pytest.mark.parametrize("typed", ["01/04/2026", "2026-02-30", "last spring", "9999-12-31"])
def test_an_ambiguous_or_impossible_day_is_refused(typed):
    with pytest.raises(CommandError, match="year first"):
        boundary(typed, closing=True)
