"""A sample of every kind of stored record, and an audit export, as the working tree writes them.

`python -m tests.release.samples FOLDER` writes them. A folder that has been released is never
written again, so a release that adds a kind or a format gets a new folder.
"""

import base64
import json
import logging
import sys
import time
from contextlib import redirect_stdout
from datetime import timedelta
from pathlib import Path
from unittest import mock

from ringi import Caller
from ringi.core.audit_events import Event
from ringi.core.aws import client
from ringi.core.settings import SealWiring
from ringi.core.storage.items import Items
from ringi.core.storage.records import Table, partition
from ringi.core.storage.store import Counter
from ringi.entrypoints.agentcore.chats import take_turn
from ringi.entrypoints.agentcore.payloads import Payload
from ringi.entrypoints.sign_outs import SignOut
from ringi.entrypoints.triggers.tasks import WaitingTask
from ringi.loop.events.text import Piece
from ringi.loop.requests.run_request import RunRequest
from ringi.loop.requests.start import create_run, start_run
from ringi.operations.audit.export import Exporter, PageRequest
from ringi.operations.audit.sealer import seal_from_table
from ringi.operations.audit.seals import Scope
from ringi.operations.audit.stored_events import trail_of
from ringi.operations.audit.vault import Vault
from ringi.operations.erasure.users import erase_user
from ringi.operations.pauses import set_pause
from ringi.operations.slack import links
from ringi.operations.slack.sent_messages import Place, SentMessage
from ringi.operations.usage.backfill import begin_backfills
from ringi.operations.usage.stream import count_later
from ringi.testing import Sandbox, call
from ringi.testing.account import REGION, WIRING
from tests.harness.tables import sandboxes_on_dynamodb
from tests.release.office import assistant, desk
from tests.usage.books import LocalKms

TENANT = "tenant-a"


def person(name, *groups):
    return Caller(tenant=TENANT, user=name, groups=groups)


HANAKO, MORI, SATO = person("花子"), person("mori"), person("sato")
OPERATOR, FINANCE = person("operator", "operators"), person("fuji", "finance")


def converse(box):
    """The loop: a session's attributes, a memory, reads, an edit and a rejection."""
    replies = [
        [call("assistant_remember", quote="敬語で"), call("look", claim="C-0")],
        call("pay", claim="C-0", yen=1200),
        "承知しました。",
    ]
    own = {"caller": HANAKO, "session_id": "s-1", "session_attributes": {"locale": "ja"}}
    box.edit(box.ask("敬語で。C-0 を払って", replies, **own), {"yen": 900})
    box.ask("Look.", [call("look", claim="down"), "It is down."], caller=HANAKO)
    request = RunRequest(agent=assistant.name, prompt="Pay C-3.", withhold_writes=True)
    run = start_run(box._deployment, HANAKO, request, None)
    box._engine.model.scripts[run.id] = [call("pay", claim="C-3", yen=1), "Not paid."]
    box.reject(box._view(HANAKO, run.id), "対象外")


def decide_by_a_route(box):
    """A toolbox's call that is sent back, approved by a deputy, done again and undone."""

    def ask(**more):
        arguments = {"claim": "C-1", "yen": 60_000} | more
        return box.call("pay", arguments, caller=HANAKO, reason="出張費")

    box.send_back(ask(yen=70_000), "領収書と違います", by=MORI)
    box.name_deputy(MORI, SATO, timedelta(days=1))
    [paid] = box.approve(box.approve(ask(), by=SATO), by=FINANCE).calls
    [again] = box.approve(ask(yen=500, follows=paid.key)).calls
    box.approve(box.undo(again.key, by=OPERATOR, reason="二重払い"))


def settle_later(box):
    """A procedure that waits for a vendor, who then refuses, so that its first step is undone."""
    box.approve(box.call("equip", {"claim": "C-2"}, caller=HANAKO, idempotency_key="equip-1"))
    box.settle("too-early", happened=True, result="shipped")
    box.settle("PO-C-2", happened=False, message="Out of stock.")


def operate(box):
    deployment = box._deployment
    proposal = box.publish_policy("permit (principal, action, resource);")
    box.approve(proposal, by=person("security-2", "policy_admins"))
    set_pause(deployment, OPERATOR, "tool", "look", reason="Maintenance")
    box.usage()
    count_later(deployment, TENANT, [proposal.id], deployment.now())
    begin_backfills(deployment.store, WIRING.tables[Table.RUNS], time.time() + 60)
    erase_user(deployment, OPERATOR, SATO.user, "Left.", None)


def store_what_a_sandbox_does_not(deployment):
    """A sandbox has no Slack, console, chat app, trigger, streamed reply or attachment."""
    links.begin(deployment, MORI, "ja")
    take_turn(deployment, HANAKO, assistant.name, Payload.model_validate({"prompt": "こんにちは"}))
    note = {"name": "note.txt", "data": base64.b64encode(b"A note.").decode()}
    request = RunRequest(agent=assistant.name, prompt="Read it.", attachments=[note])
    run = create_run(deployment, HANAKO, request, "0" * 32, "execution")
    message = SentMessage(
        tenant=TENANT,
        run_id=run.id,
        approval_id=f"{run.id}-1-0",
        version=0,
        member_id="U1",
        language="ja",
        place=Place(channel="D1", ts="1.2"),
    )
    piece = Piece(name=partition(TENANT, "text", run.id), step=1, attempt=1, offset=0, text="承知")
    task = WaitingTask(name=partition(TENANT, "tasks", "Refunds", run.id), token="a-token")
    deployment.commit([message, piece, task, SignOut(sign_in="a-sign-in")])


def items_of(table):
    pages = client("dynamodb").get_paginator("scan").paginate(TableName=WIRING.tables[table])
    return list(pages.search("Items"))


def export(deployment):
    """The lines of an export of every trail, and the public key that verifies them."""
    s3, bucket = client("s3"), f"{WIRING.bucket}-seals"
    s3.create_bucket(Bucket=bucket, CreateBucketConfiguration={"LocationConstraint": REGION})
    s3.put_bucket_versioning(Bucket=bucket, VersioningConfiguration={"Status": "Enabled"})
    with mock.patch("ringi.operations.audit.vault.client", {"s3": s3, "kms": LocalKms()}.get):
        vault = Vault(
            SealWiring(deployment_id=WIRING.deployment_id, bucket=bucket, key="key", sealer="none")
        )
    for trail in {trail_of(item) for item in items_of(Table.AUDIT)}:
        seal_from_table(vault, WIRING.tables[Table.AUDIT], *trail)
    scope = Scope(since=time.time() - 3600, until=deployment.now() + 60)
    request = PageRequest(tenant=TENANT, scope=scope, cursor=None)
    lines = Exporter(deployment.store, vault, WIRING).page(request)
    assert lines[0]["page"]["next"] is None, "The export must fit on one page"
    return lines, vault.public_key()


def name_of(kind):
    return f"{kind.table}.{kind.__name__}"


def write(folder):
    samples, encode = {}, Items.encode

    def noting(items, record, writer):
        """Keeps one item for each format of a kind, and for each set of fields that are filled."""
        item = encode(items, record, writer)
        filled = [name for name, value in json.loads(item["document"]["S"]).items() if value]
        shape = record.type if isinstance(record, Event) else (record.format(), *filled)
        samples.setdefault(name_of(type(record)), {})[shape] = item
        return item

    with (
        sandboxes_on_dynamodb(),
        mock.patch.object(Items, "encode", noting),
        Sandbox(assistant, desk) as box,
    ):
        for part in (converse, decide_by_a_route, settle_later, operate):
            part(box)
        lines, key = export(box._deployment)
        store_what_a_sandbox_does_not(box._deployment)
        records = {name: list(shapes.values()) for name, shapes in samples.items()}
        # DynamoDB adds to a counter itself, so no counter is ever encoded.
        records[name_of(Counter)] = [item for item in items_of(Table.LIMITS) if "used" in item][:1]

    folder.mkdir(exist_ok=True)
    rows = [{"kind": name, "item": item} for name in sorted(records) for item in records[name]]
    for name, content in (("records.jsonl", rows), ("export.jsonl", lines)):
        text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in content)
        (folder / name).write_text(text, encoding="utf-8")
    (folder / "key.pem").write_text(key)


if __name__ == "__main__":
    logging.disable(logging.ERROR)
    with redirect_stdout(sys.stderr):
        write(Path(sys.argv[1]))
