"""The API's own handler, in front of a sandbox."""

import json
import time
from types import SimpleNamespace

from ringi import Caller
from ringi.core.identity import Bearer
from ringi.entrypoints.api.app import respond


def operator(name):
    return Bearer(caller=Caller(tenant="tenant-a", user=name, groups=("operators",)))


def request(desk, bearer, method, path, body=None, **query):
    authorizer = {"bearer": bearer.model_dump_json(), "expires_at": str(int(time.time()) + 60)}
    event = {
        "httpMethod": method,
        "path": path,
        "resource": "/{proxy+}",
        "pathParameters": {"proxy": path[1:]},
        "headers": {},
        "queryStringParameters": query or None,
        "multiValueQueryStringParameters": {name: [value] for name, value in query.items()} or None,
        "requestContext": {"authorizer": authorizer, "stage": "dev"},
        "body": json.dumps(body) if body else None,
    }
    context = SimpleNamespace(get_remaining_time_in_millis=lambda: 29_000)
    response = respond(desk._deployment, event, context)
    return response["statusCode"], json.loads(response["body"])
