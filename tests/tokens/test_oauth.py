"""The OAuth server's rules, with a stand-in for Cognito."""

import base64
import hashlib
import html
import json
import re
from collections import namedtuple
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from ringi import DefinitionError
from ringi.core.errors import Unauthorized
from ringi.core.settings import ConsoleWiring
from ringi.core.stack_settings import validated_settings
from ringi.entrypoints.console.cognito import Cognito, Tokens
from ringi.entrypoints.oauth.app import respond
from ringi.entrypoints.oauth.consent import MAX_STATE_LENGTH
from tests.console.browsing import hidden_fields
from tests.tokens.front import API_URL

LOCAL = "http://127.0.0.1:5000/callback"
VERIFIER = "v" * 43
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode()[:43]

Reply = namedtuple("Reply", "status headers text")


class Pool(Cognito):
    """Gives one person's tokens, once for a code, and for as long as they are enabled."""

    def __init__(self, front):
        super().__init__(ConsoleWiring(url=front.wiring.issuer, pool_id="p", client_id="ringi"))
        self.front, self.groups, self.enabled, self.codes = front, [], True, {"cognitos-code"}
        self._configuration = {
            "issuer": front.pool.url,
            "jwks_uri": f"{front.pool.url}/keys",
            "authorization_endpoint": "https://cognito.example/authorize",
        }

    def finish(self, attempt, code):
        if code not in self.codes:
            raise Unauthorized("sign_in_failed", "Cognito did not accept the sign-in.")
        self.codes.remove(code)
        return self.renew("cognitos-token").but(refresh_token="cognitos-token")

    def renew(self, refresh_token):
        if not (self.enabled and refresh_token == "cognitos-token"):
            raise Unauthorized("sign_in_failed", "Cognito did not accept the sign-in.")
        return Tokens(id_token=self.front.person(groups=self.groups, seconds=300))

    def revoke(self, refresh_token):
        self.enabled = refresh_token != "cognitos-token"


class Flow:
    """One client, and its person's browser."""

    def __init__(self, front):
        self.front, self.pool, self.cookies = front, Pool(front), {}
        self.client_id = self.register()["client_id"]

    def send(self, method, path, query=None, body=None, headers=None):
        _, root, rest = path.split("/", 2)
        jar = "; ".join(f"{name}={value}" for name, value in self.cookies.items() if value)
        event = {
            "httpMethod": method,
            "path": f"/desk{path}",
            "resource": f"/{root}/{{proxy+}}",
            "pathParameters": {"proxy": rest},
            "queryStringParameters": query,
            "headers": {"Cookie": jar, **(headers or {})},
            "body": urlencode(body) if isinstance(body, dict) else body,
            "requestContext": {},
        }
        answer = respond(self.front.box._deployment, self.pool, self.front.wiring, event, None)
        lines = answer["multiValueHeaders"].get("Set-Cookie", [])
        assert all(len(line) < 4096 for line in lines)
        self.cookies |= dict(line.partition(";")[0].split("=", 1) for line in lines)
        headers = {name: values[0] for name, values in answer["multiValueHeaders"].items()}
        return Reply(answer["statusCode"], headers, answer["body"])

    def register(self, *uris, name="Desk top"):
        body = json.dumps({"client_name": name, "redirect_uris": uris or [LOCAL]})
        return json.loads(self.send("POST", "/oauth/register", body=body).text)

    def query(self, **changes):
        usual = {"response_type": "code", "client_id": self.client_id, "redirect_uri": LOCAL}
        usual |= {"code_challenge": CHALLENGE, "code_challenge_method": "S256", "state": "s&1"}
        usual |= {"resource": f"{API_URL}/mcp/office"}
        return {name: value for name, value in (usual | changes).items() if value is not None}

    def page(self, **changes):
        return self.send("GET", "/oauth/authorize", self.query(**changes))

    def decide(self, decision="connect", **changes):
        form = hidden_fields(self.page(**changes).text) | {"decision": decision}
        return self.send("POST", "/oauth/authorize", self.query(**changes), form)

    def come_back(self, agreed):
        query = {"state": sent_on(agreed)["state"], "code": "cognitos-code"}
        return self.send("GET", "/oauth/signed-in", query)

    def code(self, **changes):
        return sent_on(self.come_back(self.decide(**changes)))["code"]

    def token(self, **form):
        usual = {"grant_type": "authorization_code", "client_id": self.client_id}
        usual |= {"code_verifier": VERIFIER, "redirect_uri": LOCAL}
        return json.loads(self.send("POST", "/oauth/token", body=usual | form).text)

    def renew(self, tokens, **form):
        return self.token(grant_type="refresh_token", refresh_token=tokens["refresh_token"], **form)


def sent_on(reply):
    assert reply.status == 303, reply.text
    return dict(parse_qsl(urlsplit(reply.headers["Location"]).query))


@pytest.fixture
def flow(front):
    return Flow(front)


def test_a_client_gets_a_short_token_for_the_toolbox_that_the_person_agreed_to(front, flow):
    back = sent_on(flow.come_back(flow.decide()))
    assert (back["state"], back["iss"]) == ("s&1", f"{API_URL}/oauth")
    tokens = flow.token(code=back["code"])
    assert set(tokens) == {"access_token", "token_type", "expires_in", "refresh_token"}
    assert 290 <= tokens["expires_in"] <= 310
    caller = front.call(flow.renew(tokens)["access_token"]).body["caller"]
    assert (caller["user"], caller["client"]) == ("alice", "Desk-top@localhost")
    assert front.at_mcp(f"Bearer {tokens['access_token']}", "annex")[0] == "Deny"


def test_the_client_never_holds_anything_of_cognitos(front, flow):
    code = flow.code()
    for held in (code, flow.token(code=code)["refresh_token"]):
        assert b"cognitos" not in base64.urlsafe_b64decode(f"{held}==")
        assert front.authorized(held) is None


def test_a_lost_group_or_a_disabled_user_ends_it_at_the_next_renewal(flow):
    flow.pool.groups = ["finance"]
    tokens = flow.token(code=flow.code(resource=f"{API_URL}/mcp/books/"))
    assert "access_token" in flow.renew(tokens)
    flow.pool.groups = []
    assert "none of the groups" in flow.renew(tokens)["error_description"]
    flow.pool.groups, flow.pool.enabled = ["finance"], False
    assert flow.renew(tokens)["error"] == "invalid_grant"


def test_back_after_connecting_does_not_say_that_the_connection_failed(flow):
    agreed = flow.decide()
    assert "code" in sent_on(flow.come_back(agreed))
    again = flow.come_back(agreed)
    assert again.status == 401
    assert "it stays connected" in again.text and "was not connected" not in again.text


def test_the_consent_page_changes_language_and_keeps_its_request(flow):
    link = re.search('class="language" lang="ja" href="([^"]+)"', flow.page().text)[1]
    address = urlsplit(html.unescape(link))
    assert address.path.endswith("/oauth/authorize")
    assert dict(parse_qsl(address.query)) == flow.query(lang="ja")
    assert "サインインして接続" in flow.page(lang="ja").text


def test_a_revoked_connection_cannot_be_renewed(flow):
    tokens = flow.token(code=flow.code())
    for token in ("unknown", tokens["refresh_token"]):
        assert "access_token" in flow.renew(tokens)
        assert flow.send("POST", "/oauth/revoke", body={"token": token}).status == 200
    assert flow.renew(tokens)["error"] == "invalid_grant"


@pytest.mark.parametrize(
    ("form", "error"),
    [
        ({"code_verifier": "w" * 43}, "invalid_grant"),
        ({"code_verifier": ""}, "invalid_grant"),
        ({"redirect_uri": "http://127.0.0.1:5001/callback"}, "invalid_grant"),
        ({"code": "コード"}, "invalid_grant"),
        ({"client_id": "other"}, "invalid_client"),
        ({"resource": f"{API_URL}/mcp/annex"}, "invalid_target"),
        ({"grant_type": "password"}, "unsupported_grant_type"),
        ({"padding": "x" * 20_000}, "invalid_request"),
    ],
)
def test_a_wrong_exchange_gets_nothing_and_does_not_use_the_code_up(flow, form, error):
    code = flow.code()
    assert flow.token(**{"code": code} | form)["error"] == error
    assert "access_token" in flow.token(code=code)
    assert flow.token(code=code)["error"] == "invalid_grant"


def test_what_one_client_was_given_serves_no_other_client_or_purpose(flow, later):
    other, code = flow.register()["client_id"], flow.code()
    assert flow.token(code=code, client_id=other)["error"] == "invalid_grant"
    assert flow.renew({"refresh_token": code})["error"] == "invalid_grant"
    assert flow.renew(flow.token(code=code), client_id=other)["error"] == "invalid_grant"
    flow.pool.codes.add("cognitos-code")
    later(301)
    assert flow.token(code=code)["error"] == "invalid_grant"


@pytest.mark.parametrize(
    "uri",
    [
        "https://other.example/callback",
        "https://chat.example/callback/more",
        "http://localhost.other.example/",
        "http://127.0.0.1@other.example/",
        "http://other.example\\@127.0.0.1/",
        "http://127.0.0.1/callback#fragment",
        "http://127.0.0.1/callback\r\nSet-Cookie: a=b",
        "http://127.0.0.1:99999/",
        "http://[::1/",
        "javascript://localhost/%0aalert(1)",
    ],
)
def test_a_code_goes_only_to_loopback_or_a_listed_address(flow, uri):
    assert flow.register(uri)["error"] == "invalid_redirect_uri"
    both = flow.register(uri, LOCAL)
    assert both["redirect_uris"] == [LOCAL]
    refused = flow.page(client_id=both["client_id"], redirect_uri=uri)
    assert (refused.status, refused.headers.get("Location")) == (400, None)


@pytest.mark.parametrize(
    ("registered", "used", "name"),
    [
        ("https://chat.example/callback", "https://chat.example/callback", "chat.example"),
        ("editor://mcp/callback", "editor://mcp/callback", "mcp"),
        ("http://[::1]:1/back?a=b", "http://[::1]:2/back?a=b", "localhost"),
    ],
)
def test_the_trail_says_where_the_code_went(front, flow, registered, used, name):
    flow.client_id = flow.register(registered, name="経理 ボット@x\u202e")["client_id"]
    tokens = flow.token(code=flow.code(redirect_uri=used), redirect_uri=used)
    assert front.call(tokens["access_token"]).body["caller"]["client"] == f"経理-ボット-x@{name}"


def test_a_client_cannot_use_an_address_that_it_did_not_register(flow):
    for uri in ("https://chat.example/callback", "http://127.0.0.1:5000/other"):
        assert flow.page(redirect_uri=uri).status == 400
    assert flow.page(client_id="unknown").status == 400


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"code_challenge": None}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"resource": None}, "invalid_target"),
        ({"resource": f"{API_URL}/mcp/nowhere"}, "invalid_target"),
        ({"resource": "https://other.example/mcp/office"}, "invalid_target"),
    ],
)
def test_a_wrong_request_goes_back_to_the_client_with_its_cause(flow, changes, error):
    back = sent_on(flow.page(**changes))
    assert (back["error"], back["state"]) == (error, "s&1")


def test_nothing_is_issued_unless_this_browser_agreed(flow):
    assert sent_on(flow.decide("cancel"))["error"] == "access_denied"
    forged = flow.send("POST", "/oauth/authorize", flow.query(), {"decision": "connect"})
    assert forged.status == 403
    agreed = flow.decide()
    flow.cookies.clear()
    assert flow.come_back(agreed).status == 401


def test_the_page_names_the_client_as_text_in_the_readers_language(flow):
    client_id = flow.register(name="<script>alert(1)</script>")["client_id"]
    query = flow.query(client_id=client_id, state='"><script>')
    shown = flow.send("GET", "/oauth/authorize", query, headers={"Accept-Language": "ja"})
    assert "<script" not in shown.text
    assert all(each in shown.text for each in ("script-alert-1", "office", "refund", "接続"))
    assert "frame-ancestors 'none'" in shown.headers["Content-Security-Policy"]


def test_the_longest_state_fits_in_the_cookie(flow):
    uri = "http://127.0.0.1:5000/" + "a" * 200
    flow.client_id = flow.register(uri, name="名" * 100)["client_id"]
    for _ in range(4):
        agreed = flow.decide(redirect_uri=uri, state='"' * MAX_STATE_LENGTH)
    assert sum(map(len, flow.cookies.values())) < 8000
    assert sent_on(flow.come_back(agreed))["state"] == '"' * MAX_STATE_LENGTH
    assert flow.page(redirect_uri=uri, state="s" * (MAX_STATE_LENGTH + 1)).status == 400


@pytest.mark.parametrize("body", ["", "[]", "{", '{"redirect_uris": []}', "[" * 5000])
def test_a_malformed_registration_is_refused(flow, body):
    refused = flow.send("POST", "/oauth/register", body=body)
    assert (refused.status, json.loads(refused.text)["error"]) == (400, "invalid_client_metadata")


def test_discovery_names_the_public_address(flow):
    def read(path):
        return json.loads(flow.send("GET", path).text)

    resource = read("/.well-known/oauth-protected-resource/mcp/office")
    assert resource["resource"] == f"{API_URL}/mcp/office"
    for path in (
        "/.well-known/oauth-authorization-server/oauth",
        "/oauth/.well-known/oauth-authorization-server",
        "/oauth/.well-known/openid-configuration",
    ):
        assert [read(path)["issuer"]] == resource["authorization_servers"]
        assert read(path)["code_challenge_methods_supported"] == ["S256"]
    assert flow.send("GET", "/.well-known/oauth-protected-resource/mcp/nowhere").status == 404


@pytest.mark.parametrize(
    "uri", ["http://chat.example/back", "chat.example", "https://a.example/#b"]
)
def test_an_unsafe_address_cannot_be_listed(uri):
    with pytest.raises(DefinitionError, match="oauth_redirect_uris"):
        validated_settings({"oauth_redirect_uris": [uri]})
