"""Cognito's side of signing in: the authorization-code flow with PKCE."""

import secrets
from functools import cached_property
from urllib.parse import urlencode, urljoin

import urllib3
from oauthlib.oauth2 import WebApplicationClient

from ringi.core.aws import client
from ringi.core.errors import Unauthorized
from ringi.core.settings import ConsoleWiring
from ringi.entrypoints.tokens import TIMEOUT_SECONDS, Verifier, discover, unreachable
from ringi.wire.values import JsonObject, Value


class Attempt(Value):
    """A sign-in that has begun. Only the browser that began it holds this."""

    state: str
    verifier: str
    nonce: str


class Tokens(Value):
    id_token: str
    refresh_token: str | None = None


class Cognito:
    def __init__(self, wiring: ConsoleWiring) -> None:
        self.wiring = wiring
        self._callback = f"{wiring.url}/signed-in"

    @cached_property
    def _configuration(self) -> JsonObject:
        return discover(f"{client('cognito-idp').meta.endpoint_url}/{self.wiring.pool_id}")

    @cached_property
    def issuer(self) -> Verifier:
        return Verifier.of(self._configuration, [self.wiring.client_id])

    def begin(self, language: str, *, carrying: str = "") -> tuple[Attempt, str]:
        """The attempt, and the address of the sign-in page.

        `carrying` comes back at the end of `state`, after a full stop.
        """
        oauth = WebApplicationClient(self.wiring.client_id)
        attempt = Attempt(
            state=secrets.token_hex(16),
            verifier=oauth.create_code_verifier(64),
            nonce=secrets.token_hex(16),
        )
        return attempt, oauth.prepare_request_uri(
            self._configuration["authorization_endpoint"],
            redirect_uri=self._callback,
            scope=["openid"],
            state=f"{attempt.state}.{carrying}" if carrying else attempt.state,
            code_challenge=oauth.create_code_challenge(attempt.verifier, "S256"),
            code_challenge_method="S256",
            nonce=attempt.nonce,
            lang=language,
        )

    def finish(self, attempt: Attempt, code: str) -> Tokens:
        body = WebApplicationClient(self.wiring.client_id).prepare_request_body(
            code=code, redirect_uri=self._callback, code_verifier=attempt.verifier
        )
        tokens = self._exchange(body)
        if self.issuer.claims(tokens.id_token).get("nonce") != attempt.nonce:
            raise Unauthorized("sign_in_failed", "The token belongs to another sign-in.")
        return tokens

    def renew(self, refresh_token: str) -> Tokens:
        client_id = self.wiring.client_id
        oauth = WebApplicationClient(client_id)
        return self._exchange(
            oauth.prepare_refresh_body(refresh_token=refresh_token, client_id=client_id)
        )

    def revoke(self, refresh_token: str) -> None:
        client("cognito-idp").revoke_token(ClientId=self.wiring.client_id, Token=refresh_token)

    def sign_out_url(self) -> str:
        query = {"client_id": self.wiring.client_id, "logout_uri": f"{self.wiring.url}/signed-out"}
        return urljoin(self._configuration["authorization_endpoint"], f"/logout?{urlencode(query)}")

    def _exchange(self, body: str) -> Tokens:
        try:
            response = urllib3.request(
                "POST",
                self._configuration["token_endpoint"],
                body=body,
                headers={"Content-Type": "application/x-www-form-urlencoded"},
                timeout=TIMEOUT_SECONDS,
                retries=False,
            )
            if response.status in (400, 401):
                raise Unauthorized("sign_in_failed", "Cognito did not accept the sign-in.")
            return Tokens.model_validate_json(response.data)
        except (urllib3.exceptions.HTTPError, ValueError) as error:
            raise unreachable(error) from None
