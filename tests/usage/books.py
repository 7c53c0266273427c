"""A sandbox with an audit stream, a sealer, and the API, the CLI and the console in front of it."""

import calendar
import csv
import io
import json
import sys
import time
from types import SimpleNamespace
from unittest import mock

import httpx
import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils

from ringi import Caller
from ringi.client import Client
from ringi.core.aws import client
from ringi.core.identity import Bearer
from ringi.core.settings import SealWiring
from ringi.core.storage.records import Table
from ringi.entrypoints.api import app as api
from ringi.entrypoints.console import app as console
from ringi.entrypoints.console import sessions
from ringi.loop.agent_run import agent_run_key
from ringi.operations.audit.sealer import seal_stream
from ringi.operations.audit.stored_events import stored_event, trail_of
from ringi.operations.audit.vault import Vault
from ringi.operations.usage.stream import count_stream
from ringi.testing.account import REGION
from ringi_cli.main import main

OPERATOR = Caller(tenant="tenant-a", user="operator-1", groups=("operators",))
SECOND_OPERATOR = OPERATOR.but(user="operator-2")
DAY = 86_400
_KEY = ec.generate_private_key(ec.SECP256R1())
_COGNITO = SimpleNamespace(wiring=SimpleNamespace(url="http://127.0.0.1/console", client_id="test"))


class LocalKms:
    def sign(self, Message, **_):
        return {"Signature": _KEY.sign(Message, ec.ECDSA(utils.Prehashed(hashes.SHA256())))}

    def get_public_key(self, **_):
        form = serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
        return {"PublicKey": _KEY.public_key().public_bytes(*form)}


class Books:
    def __init__(self, desk, monkeypatch, capsys):
        self.desk, self.deployment = desk, desk._deployment
        self._patch, self._capsys, self._vault = monkeypatch, capsys, None
        self._counted, self._sealed = set(), set()
        monkeypatch.setattr("ringi.client.transport.http_client", self._http_client)
        monkeypatch.setenv("RINGI_API_URL", "http://127.0.0.1")
        monkeypatch.setenv("RINGI_TOKEN", "token")
        monkeypatch.delenv("RINGI_STAGE", raising=False)
        self.client = Client("http://127.0.0.1", "token")

    def rows(self, table):
        return self.deployment.store.rows(self.deployment.wiring.tables[table])

    def records(self, seen=None):
        """The audit stream, or the part of it that is not in `seen`."""
        seen = set() if seen is None else seen
        fresh = [item for place, item in self.rows(Table.AUDIT).items() if place not in seen]
        seen |= set(self.rows(Table.AUDIT))
        return [
            {
                "eventName": "INSERT",
                "dynamodb": {
                    "Keys": {"pk": item["pk"], "sk": item["sk"]},
                    "NewImage": item,
                    "ApproximateCreationDateTime": stored_event(item).at,
                },
            }
            for item in fresh
        ]

    def count(self, records=None):
        """As the notifier does, which has already read the runs."""
        records = self.records(self._counted) if records is None else records
        trails = filter(None, (trail_of(record["dynamodb"]["Keys"]) for record in records))
        seen = self.deployment.store.read(agent_run_key(*trail) for trail in trails)
        count_stream(self.deployment, records, seen)

    def usage(self, by="day", **period):
        """Only the stream has counted these. `Sandbox.usage` would count every run afresh."""
        self.count()
        return self.client.usage(by, **period)

    def by(self, grouping, field, **period):
        rows = self.usage(grouping, **period).items
        return {row.key: getattr(row, field) for row in rows if getattr(row, field)}

    def go_to(self, hour, day=1):
        """Moves the clock on to that hour in Tokyo, on that day of the next April."""
        year = time.gmtime(time.time()).tm_year + 1
        moment = calendar.timegm((year, 4, day, 0, 0, 0)) + (hour - 9) * 3600
        self.desk._engine.skip(moment - self.deployment.now())
        return f"{year}-04"

    @property
    def vault(self):
        if not self._vault:
            name = f"{self.deployment.wiring.bucket}-seals"
            s3 = client("s3")
            s3.create_bucket(Bucket=name, CreateBucketConfiguration={"LocationConstraint": REGION})
            s3.put_bucket_versioning(Bucket=name, VersioningConfiguration={"Status": "Enabled"})
            own = self.deployment.wiring.deployment_id
            wiring = SealWiring(deployment_id=own, bucket=name, key="key", sealer="sealer")
            services = {"s3": s3, "kms": LocalKms()}
            self._patch.setattr("ringi.operations.audit.vault.client", services.get)
            self._patch.setattr("ringi.operations.effect_report.pages.seal_wiring", lambda: wiring)
            self._patch.setattr("ringi.operations.audit.export.read_stored", self._read_stored)
            self._vault = Vault(wiring)
        return self._vault

    def _read_stored(self, table, tenant, trail, now):
        rows = self.rows(Table.AUDIT).items()
        events = (stored_event(item) for (pk, _), item in rows if pk == f"{tenant}#audit#{trail}")
        live = (event for event in events if event.expires_at > self.deployment.now())
        return sorted(live, key=lambda event: (event.at, event.id))

    def seal(self):
        seal_stream(self.vault, self.records(self._sealed))

    def alter(self, table, matching, change):
        """Changes a stored document, as an administrator could."""
        [item] = [item for place, item in self.rows(table).items() if matching in "/".join(place)]
        document = json.loads(item["document"]["S"])
        item["document"] = {"S": json.dumps(document | change(document))}

    def get(self, path, caller=OPERATOR, **query):
        bearer, expires_at = Bearer(caller=caller).model_dump_json(), int(time.time()) + 60
        event = {
            "httpMethod": "GET",
            "resource": "/{proxy+}",
            "pathParameters": {"proxy": path[1:]},
            "headers": {},
            "queryStringParameters": query,
            "multiValueQueryStringParameters": {name: [value] for name, value in query.items()},
            "requestContext": {"authorizer": {"bearer": bearer, "expires_at": str(expires_at)}},
        }
        return _response(api.respond(self.deployment, event, None))

    def _http_client(self, url, headers=None):
        def respond(request):
            return self.get(request.url.path, **request.url.params)

        return httpx.Client(base_url=url, transport=httpx.MockTransport(respond))

    def page(self, path, caller=OPERATOR, **query):
        event = {
            "httpMethod": "GET",
            "pathParameters": {"proxy": path},
            "queryStringParameters": query,
        }
        with mock.patch.object(sessions, "caller_of", lambda visit: caller):
            return _response(console.respond(self.deployment, _COGNITO, event, None))

    def ringi(self, *words):
        self._capsys.readouterr()
        self._patch.setattr(sys, "argv", ["ringi", *map(str, words)])
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = self._capsys.readouterr()
        return SimpleNamespace(code=ending.value.code, out=out, err=err)

    def report(self, *options, code=0):
        self.seal()
        ran = self.ringi("effects", "report", *options)
        assert ran.code == code, (ran.err, [row["problems"] for row in sheet(ran.out)])
        return sheet(ran.out)


def sheet(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"), newline="")))


def _response(answer):
    headers = answer.get("headers") or {
        name: ", ".join(values) for name, values in answer["multiValueHeaders"].items()
    }
    return httpx.Response(answer["statusCode"], headers=headers, text=answer["body"])
