"""The browser's part: the person agrees to connect a client, signs in, and returns with a code."""

import re
from typing import ClassVar
from urllib.parse import urlencode

from ringi.core.errors import Unauthorized
from ringi.core.token_wiring import TokenWiring
from ringi.entrypoints.console import sessions
from ringi.entrypoints.console.cognito import Attempt
from ringi.entrypoints.console.responses import Html, page, redirect
from ringi.entrypoints.console.visits import Visit
from ringi.entrypoints.oauth.clients import Client, destination
from ringi.entrypoints.oauth.envelopes import Envelope
from ringi.entrypoints.oauth.errors import OAuthError
from ringi.entrypoints.oauth.grants import Code, Connection, toolbox_of

# It is kept in a cookie, of which a browser drops any over 4,096 bytes.
MAX_STATE_LENGTH = 1000
_COOKIE = "connecting-"
# Each is large, and API Gateway limits the size of a request's headers.
MAX_WAITING = 2


class Waiting(Envelope):
    """A request that the person has agreed to. Only their browser holds it, as a cookie."""

    purpose: ClassVar = "waiting"
    lasts_seconds: ClassVar = sessions.ATTEMPT_SECONDS

    connection: Connection
    redirect_uri: str
    challenge: str
    state: str | None
    attempt: Attempt


def authorize(visit: Visit, wiring: TokenWiring, secret: bytes) -> Html:
    """The person is asked every time, since Cognito may sign them in without showing a page."""
    query, listed = visit.query, visit.deployment.options.oauth_redirect_uris or ()
    uri, state = query.get("redirect_uri", ""), query.get("state")
    # Until the address is known to be the client's, an error is shown and not sent to it.
    if not (client := Client.opened(query.get("client_id", ""), secret)):
        raise OAuthError("invalid_client", "The client is not registered. Remove and add it again.")
    if not client.may_return_to(uri, listed):
        raise OAuthError("invalid_redirect_uri", "The client did not register this redirect URI.")
    if state and not re.fullmatch(f"[ -~]{{1,{MAX_STATE_LENGTH}}}", state):
        detail = f"The state can have up to {MAX_STATE_LENGTH} printable ASCII characters."
        raise OAuthError("invalid_request", detail)
    try:
        challenge = _challenge(query)
        toolbox = toolbox_of(visit.deployment.catalog, wiring, query.get("resource", ""))
    except OAuthError as error:
        return _back(wiring, uri, state, error=error.code, error_description=error.detail)
    if not visit.is_a_post:
        shown = {"client": client.name, "toolbox": toolbox, "destination": destination(uri)}
        return page(visit, "connect.html", None, action=f"?{urlencode(query)}", **shown)
    sessions.require_own_form(visit)
    if visit.form.get("decision") != "connect":
        return _back(wiring, uri, state, error="access_denied")
    attempt, sign_in_page = visit.cognito.begin(visit.language)
    waiting = Waiting(
        connection=Connection(client_id=client.id, client=client.label(uri), toolbox=toolbox.name),
        redirect_uri=uri,
        challenge=challenge,
        state=state,
        attempt=attempt,
    )
    for name in [name for name in visit.cookies if name.startswith(_COOKIE)][: 1 - MAX_WAITING]:
        visit.set_cookie(name, "")
    visit.set_cookie(_COOKIE + attempt.state, waiting.closed(secret), Waiting.lasts_seconds)
    return redirect(sign_in_page)


def signed_in(visit: Visit, wiring: TokenWiring, secret: bytes) -> Html:
    """A link to the sign-in page that someone else began leads nowhere: it has no cookie."""
    name = _COOKIE + visit.query.get("state", "")
    if not (waiting := Waiting.opened(visit.cookies.get(name, ""), secret)):
        detail = "The sign-in took too long, or began in another browser."
        raise Unauthorized("sign_in_failed", detail)
    visit.set_cookie(name, "")
    if "code" not in visit.query:
        return _back(wiring, waiting.redirect_uri, waiting.state, error="access_denied")
    code = Code(cognito_code=visit.query["code"], **waiting.model_dump(exclude={"state"}))
    return _back(wiring, waiting.redirect_uri, waiting.state, code=code.closed(secret))


def _challenge(query: dict[str, str]) -> str:
    if query.get("response_type") != "code":
        raise OAuthError("unsupported_response_type", "The response_type must be code.")
    challenge = query.get("code_challenge", "")
    if query.get("code_challenge_method") != "S256" or not re.fullmatch(r"[\w-]{43}", challenge):
        raise OAuthError("invalid_request", "Send a code_challenge with the method S256.")
    return challenge


def _back(wiring: TokenWiring, uri: str, state: str | None, **answer: str) -> Html:
    fields = answer | {"iss": wiring.issuer} | ({"state": state} if state else {})
    return redirect(f"{uri}{'&' if '?' in uri else '?'}{urlencode(fields)}")
