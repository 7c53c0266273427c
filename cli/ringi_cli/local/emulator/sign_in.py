"""Cognito's sign-in pages, and the addresses by which a browser reaches the API."""

import json
import os
import secrets
from typing import Any

from ministack.core import lambda_runtime
from ministack.services import cognito
from ministack.services.cloudformation import provisioners

from ringi_cli.local.accounts import DEMO_ACCOUNTS, LOCAL_FLOW, PASSWORD
from ringi_cli.local.emulator.wrappers import Doc, Fn, around
from ringi_cli.local.handle import on_loopback

_HINT = (
    '<p style="margin:1em 0;font-size:13px">This is the local emulator. Demo accounts: '
    f"{', '.join(DEMO_ACCOUNTS)}. Their password is <code>{PASSWORD}</code></p>"
)


def apply() -> None:
    _use_local_addresses()
    _keep_groups_on_renewal()
    _require_a_second_factor()
    _let_an_administrator_be_anyone()

    # The emulator has one sign-in page, and no styles for it.
    provisioners._RESOURCE_HANDLERS["AWS::Cognito::ManagedLoginBranding"] = {
        "create": lambda logical_id, *_: (logical_id, {}),
        "delete": lambda *_: None,
    }

    @around(cognito, "_login_page_html")
    def name_the_accounts(original: Fn, *args: Any, **kwargs: Any) -> str:
        return str(original(*args, **kwargs)).replace("</form>", f"</form>{_HINT}", 1)


def _use_local_addresses() -> None:
    """A template names the API by a host of AWS. The stack's parts get its local address."""

    def localized(document: Doc) -> Doc:
        text = on_loopback({"": json.dumps(document)}, os.environ["AWS_ENDPOINT_URL"])[""]
        return dict(json.loads(text))

    @around(cognito, "_create_user_pool_client")
    def create_client(original: Fn, request: Doc) -> Any:
        return original(localized(request))

    @around(cognito, "_update_user_pool_client")
    def update_client(original: Fn, request: Doc) -> Any:
        return original(localized(request))

    @around(provisioners, "_ssm_put_data")
    def parameter(original: Fn, *args: Any) -> Doc:
        return localized(original(*args))

    @around(lambda_runtime.Worker, "__init__")
    def create_worker(original: Fn, worker: Any, name: str, config: Doc, code: bytes) -> None:
        environment = localized(config.get("Environment", {}))
        original(worker, name, config | {"Environment": environment}, code)


def _let_an_administrator_be_anyone() -> None:
    """For `--as`. Whoever may make this request could as well set the user's password."""

    @around(cognito, "_admin_initiate_auth")
    def initiate(original: Fn, request: Doc) -> Any:
        if request.get("AuthFlow") != LOCAL_FLOW:
            return original(request)
        pool, refusal = cognito._resolve_pool(pool_id := request["UserPoolId"])
        if refusal:
            return refusal
        user, refusal = cognito._resolve_user(pool, request["AuthParameters"]["USERNAME"])
        if refusal:
            return refusal
        if not user.get("Enabled", True):
            return cognito.error_response_json("NotAuthorizedException", "User is disabled.", 400)
        tokens = cognito._build_auth_result(pool_id, request["ClientId"], user)
        return cognito.json_response({"AuthenticationResult": tokens})


def _keep_groups_on_renewal() -> None:
    """The token endpoint leaves them out. Cognito gives the groups that the user is in now."""

    @around(cognito, "_fake_token")
    def issue(original: Fn, subject: str, pool_id: str, *args: Any, **claims: Any) -> Any:
        if claims.get("trigger_source") == "TokenGeneration_RefreshTokens":
            users = cognito._get_pool_unscoped(pool_id)["_users"]
            claims["groups"] = users.get(claims.get("username"), {}).get("_groups", [])
        return original(subject, pool_id, *args, **claims)


def _require_a_second_factor() -> None:
    """Where a pool requires one, a user who has none must set one up before they get tokens."""
    # For each session of such a sign-in: the user, and the secret once a code has proved it.
    setups: dict[str, tuple[Doc, str | None]] = {}

    @around(cognito, "_mfa_challenge_for_user")
    def challenge(original: Fn, pool: Doc, user: Doc, *args: Any) -> Any:
        found = original(pool, user, *args)
        if found or pool.get("MfaConfiguration") != "ON" or user["Username"] in DEMO_ACCOUNTS:
            return found
        setups[session := secrets.token_urlsafe(32)] = user, None
        kinds = {"MFAS_CAN_SETUP": '["SOFTWARE_TOKEN_MFA"]'}
        return {"ChallengeName": "MFA_SETUP", "Session": session, "ChallengeParameters": kinds}

    def carry_on(request: Doc, response: Any, proved: str | None) -> Any:
        if response[0] == 200 and (setup := setups.pop(request.get("Session", ""), None)):
            setups[json.loads(response[2])["Session"]] = setup[0], proved
        return response

    @around(cognito, "_associate_software_token")
    def associate(original: Fn, request: Doc) -> Any:
        return carry_on(request, original(request), None)

    @around(cognito, "_verify_software_token")
    def verify(original: Fn, request: Doc) -> Any:
        secret = cognito._totp_session_secrets.get(request.get("Session"))
        return carry_on(request, original(request), secret)

    @around(cognito, "_respond_to_auth_challenge")
    def respond(original: Fn, request: Doc) -> Any:
        if request.get("ChallengeName") == "MFA_SETUP":
            user, secret = setups.pop(request.get("Session", ""), ({}, None))
            if not secret:
                message = "Invalid session for the user."
                return cognito.error_response_json("NotAuthorizedException", message, 400)
            user.update(_totp_secret=secret, _mfa_enabled=["SOFTWARE_TOKEN_MFA"])
        return original(request)
