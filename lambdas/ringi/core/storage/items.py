"""The stored form of a record: a JSON document beside its keys, or in S3 when it is large."""

import hashlib
import re
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import quote

from ringi.core.aws import client
from ringi.core.settings import Options
from ringi.core.storage.receipts import Receipt, Upload, receipts_folder
from ringi.core.storage.records import Key, R, Record, Retention, Table, escape

Item = dict[str, Any]

# A transaction of 100 such items stays under DynamoDB's 4 MB.
INLINE_BYTES = 32 * 1024
# The abridged form of a large record stays in its item, up to this size. A commit has few of them.
ABRIDGED_BYTES = 128 * 1024
RETENTION_TAG = "retention"
# The tables whose records can be too large for an item.
OVERFLOWING = {Table.CONVERSATIONS, Table.CALLS, Table.REPORTS, Table.APPROVALS, Table.LEDGER}

DAY = 86_400
# A call's records are written just before its wait, and nothing renews them during it. An approval
# may take almost all of conversation_days, so they get this much more, for the call itself.
EXTRA_SECONDS = dict.fromkeys((Table.CALLS, Table.REPORTS, Table.APPROVALS), 6 * 3600)


class NewerFormat(Exception):
    """The item was written by a later release, and this one must not guess at it."""


def retention_days(options: Options) -> dict[Retention, int]:
    return {
        "conversation": options.conversation_days,
        "trace": options.trace_days,
        "audit": options.audit_days,
    }


def lifecycle_days(options: Options) -> dict[str, int]:
    """After how many days S3 expires a body, by its tag. No body goes before its item."""
    rules = {str(retention): days + 1 for retention, days in retention_days(options).items()}
    return rules | _conversation_rules(options)


def _conversation_rules(options: Options) -> dict[str, int]:
    """Shortest first. The longer ones are for a run that can wait longer, up to a year."""
    days = options.conversation_days + 1
    rules, times = {"conversation": days}, 1
    while days * times < 366 + days / 10:
        times *= 2
        rules[f"conversation-x{times}"] = days * times
    return rules


def overflows(document: str) -> bool:
    return len(document.encode()) > INLINE_BYTES


def is_large(record: Record) -> bool:
    return overflows(record.model_dump_json())


def key_attributes(key: Key[Record]) -> Item:
    return {"pk": {"S": key.partition}, "sk": {"S": key.sort}}


def number(value: float) -> Item:
    return {"N": str(int(value))}


def _partition_prefix(kind: type[Record], partition: str) -> str:
    tenant, scope, *rest = partition.split("#")
    parts = [quote(part, safe=":") for part in (tenant, kind.table, scope)]
    return "/".join([*parts, hashlib.sha256("#".join(rest).encode()).hexdigest(), ""])


def _folder(sort: str) -> str:
    """A plain sort key stays as it is, so that a range of them can be erased."""
    plain = re.fullmatch(r"[A-Za-z0-9-][A-Za-z0-9.-]{0,63}", sort)
    return sort if plain else hashlib.sha256(sort.encode()).hexdigest()


def object_prefix(key: Key[Record]) -> str:
    return f"{_partition_prefix(key.kind, key.partition)}{_folder(key.sort)}/"


class Items:
    def __init__(self, bucket: str, options: Options, clock: Callable[[], float]) -> None:
        self._bucket = bucket
        self._days = retention_days(options)
        self._rules = _conversation_rules(options)
        self._clock = clock

    def expiry(self, retention: Retention, extra_seconds: int = 0) -> Item:
        return number(self._clock() + self._days[retention] * DAY + extra_seconds)

    def is_live(self, item: Item) -> bool:
        """DynamoDB keeps returning an expired item for days."""
        return "ttl" not in item or int(item["ttl"]["N"]) > self._clock()

    def encode(self, record: Record, writer: str) -> Item:
        """With its document inline. If that is too large, `upload` has to move it."""
        if record.is_abridged:
            raise ValueError("Storing an abridged record would lose the rest of its result")
        key = record.key()
        item = key_attributes(key) | {
            "format": number(record.format()),
            "revision": number(record.revision + 1),
            "writer": {"S": writer},
        }
        if until := record.fixed_expiry():
            item["ttl"] = number(until)
        elif record.retention:
            item["ttl"] = self.expiry(record.retention, EXTRA_SECONDS.get(record.table, 0))
        for listing, position in record.listings().items():
            item[f"{listing.index}_pk"] = {"S": listing.partition_for(key)}
            item[f"{listing.index}_sk"] = {"S": position}
        return item | {"document": {"S": record.model_dump_json()}}

    def upload(self, record: Record, item: Item, run_id: str | None) -> Item:
        """Put the document in the bucket, after a receipt for this run. Returns the new item."""
        key = record.key()
        # Named by its commit, so a writer that loses the race cannot replace the winner's body.
        name = object_prefix(key) + item["writer"]["S"]
        tagging = f"{RETENTION_TAG}={record.retention or 'permanent'}"
        put = partial(client("s3").put_object, Bucket=self._bucket, Tagging=tagging)
        if run_id:
            receipt = Receipt(
                partition=key.partition, sort=key.sort, revision=record.revision, at=self._clock()
            )
            put(Key=receipts_folder(key.tenant, run_id) + name, Body=receipt.model_dump_json())
        put(Key=name, Body=item["document"]["S"].encode())
        rest = {attribute: value for attribute, value in item.items() if attribute != "document"}
        abridged = record.abridged()
        if abridged and len((short := abridged.model_dump_json()).encode()) <= ABRIDGED_BYTES:
            rest["abridged"] = {"S": short}
        return rest | {"object": {"S": name}}

    def uploads(self, tenant: str, run_id: str) -> list[Upload]:
        folder = receipts_folder(escape(tenant), run_id)
        return [Upload(name, name.removeprefix(folder)) for name in self._names(folder)]

    def receipt(self, upload: Upload) -> Receipt:
        stored = client("s3").get_object(Bucket=self._bucket, Key=upload.receipt_name)
        return Receipt.model_validate_json(stored["Body"].read())

    def delete(self, name: str) -> None:
        client("s3").delete_object(Bucket=self._bucket, Key=name)

    def renew_body(self, item: Item, until: float) -> None:
        """S3 counts an object's age from when it was stored, so it is copied onto itself."""
        if "object" not in item:
            return
        name, days = item["object"]["S"], (until - self._clock()) / DAY
        tag = next(tag for tag, lasts in self._rules.items() if lasts >= days)
        client("s3").copy_object(
            Bucket=self._bucket,
            Key=name,
            CopySource={"Bucket": self._bucket, "Key": name},
            MetadataDirective="REPLACE",
            TaggingDirective="REPLACE",
            Tagging=f"{RETENTION_TAG}={tag}",
        )

    def erase_range(self, kind: type[Record], partition: str, start: str, end: str) -> None:
        prefix = _partition_prefix(kind, partition)
        for name in self._names(prefix):
            if start <= name.removeprefix(prefix).partition("/")[0] <= end:
                self.delete(name)

    def erase(self, key: Key[Record]) -> None:
        folder = _folder(key.sort)
        self.erase_range(key.kind, key.partition, folder, folder)

    def _names(self, prefix: str) -> list[str]:
        pages = client("s3").get_paginator("list_objects_v2")
        return [
            stored["Key"]
            for page in pages.paginate(Bucket=self._bucket, Prefix=prefix)
            for stored in page.get("Contents", ())
        ]

    def decode_abridged(self, kind: type[R], item: Item) -> R:
        """Leaves a long result in the bucket, since parsing it takes many times its size."""
        if "abridged" in item:
            inline = {name: value for name, value in item.items() if name != "object"}
            return self.decode(kind, inline | {"document": item["abridged"]}).but(is_abridged=True)
        record = self.decode(kind, item)
        abridged = record.abridged() if "object" in item else None
        return abridged.but(is_abridged=True) if abridged else record

    def decode(self, kind: type[R], item: Item) -> R:
        if int(item["format"]["N"]) > kind.newest_format:
            raise NewerFormat(f"{kind.__name__} has format {item['format']['N']}")
        if "used" in item:
            return kind.model_validate(
                {"name": item["pk"]["S"], "period": item["sk"]["S"], "used": item["used"]["N"]}
            )
        if "object" in item:
            stored = client("s3").get_object(Bucket=self._bucket, Key=item["object"]["S"])
            document = stored["Body"].read()
        else:
            document = item["document"]["S"]
        return kind.model_validate_json(document).but(revision=int(item["revision"]["N"]))
