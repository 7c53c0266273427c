"""Every kind of record has a pinned sample, which opens whole in every later release."""

import importlib
import inspect
import json
import pkgutil
from pathlib import Path

import pytest

import ringi
from ringi.core.settings import Options
from ringi.core.storage.items import Items, key_attributes
from ringi.core.storage.records import Record
from ringi.operations.audit.verification.keys import PublicKey
from tests.audit.office import check
from tests.release.samples import name_of
from tests.release.test_stored import within

FOLDERS = sorted(file.parent for file in Path(__file__).parent.glob("format*/records.jsonl"))
each_folder = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def lines_of(file):
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def subclasses(kind):
    for each in kind.__subclasses__():
        yield from (each, *subclasses(each))


@pytest.fixture(scope="module")
def kinds():
    for module in pkgutil.walk_packages(ringi.__path__, "ringi."):
        # A handler reads its function's environment when it is imported.
        if not module.name.startswith("ringi.handlers."):
            importlib.import_module(module.name)
    own = {kind for kind in subclasses(Record) if kind.__module__.startswith("ringi.")}
    stored = [kind for kind in own if not inspect.isabstract(kind)]
    by_name = {name_of(kind): kind for kind in stored}
    assert len(by_name) == len(stored), "Two kinds of one table have the same name"
    return by_name


def test_every_kind_has_a_sample_in_its_newest_format(kinds):
    rows = (row for folder in FOLDERS for row in lines_of(folder / "records.jsonl"))
    pinned = {(row["kind"], int(row["item"]["format"]["N"])) for row in rows}
    assert {(name, kind.newest_format) for name, kind in kinds.items()} - pinned == set()


@each_folder
def test_a_sample_keeps_its_fields_its_key_and_its_place_in_each_index(kinds, folder):
    items = Items("bucket", Options.model_construct(), lambda: 0)
    for row in lines_of(folder / "records.jsonl"):
        item = row["item"]
        record = items.decode(kinds[row["kind"]], item)
        if "document" not in item:
            assert (record.used, key_attributes(record.key())) == (
                int(item["used"]["N"]),
                {"pk": item["pk"], "sk": item["sk"]},
            )
            continue
        again = items.encode(record, "writer")
        places = [name for name in item if name.endswith(("pk", "sk"))]
        assert [again.get(name) for name in places] == [item[name] for name in places], row
        assert within(*(json.loads(each["document"]["S"]) for each in (item, again))), row


@each_folder
def test_an_export_verifies(folder):
    lines = lines_of(folder / "export.jsonl")
    report = check(lines, PublicKey((folder / "key.pem").read_text()))
    assert (report.problems, report.events) == ([], sum("event" in line for line in lines))
