"""The demo accounts, which exist on the local stack only."""

from contextlib import suppress
from typing import Any, NamedTuple

from ringi_cli.local.errors import LocalStackError

PASSWORD = "Local-demo-account-0nly!"
LOCAL_FLOW = "EMULATOR_ADMIN_AUTH"


class Account(NamedTuple):
    tenant: str
    groups: tuple[str, ...] = ()


DEMO_ACCOUNTS = {
    "customer-1": Account("tenant-a"),
    "customer-2": Account("tenant-a"),
    "approver-1": Account("tenant-a", ("approvers",)),
    "approver-2": Account("tenant-a", ("approvers",)),
    "operator-1": Account("tenant-a", ("operators",)),
    "security-1": Account("tenant-a", ("policy_admins",)),
    "security-2": Account("tenant-a", ("policy_admins",)),
    "customer-b": Account("tenant-b"),
    "approver-b": Account("tenant-b", ("approvers",)),
}


def create_demo_accounts(cognito: Any, pool_id: str) -> None:
    # A pool of the user's own may lack them.
    for group in {group for account in DEMO_ACCOUNTS.values() for group in account.groups}:
        with suppress(cognito.exceptions.GroupExistsException):
            cognito.create_group(UserPoolId=pool_id, GroupName=group)
    for name, account in DEMO_ACCOUNTS.items():
        create_account(cognito, pool_id, name, account)


def create_account(cognito: Any, pool_id: str, name: str, account: Account) -> None:
    user = {"UserPoolId": pool_id, "Username": name}
    tenant = {"Name": "custom:tenant", "Value": account.tenant}
    cognito.admin_create_user(**user, UserAttributes=[tenant], MessageAction="SUPPRESS")
    cognito.admin_set_user_password(**user, Password=PASSWORD, Permanent=True)
    for group in account.groups:
        cognito.admin_add_user_to_group(**user, GroupName=group)


def sign_in(cognito: Any, pool_id: str, client_id: str, name: str) -> str:
    """Any user's ID token. Only the emulator knows this flow, which takes no password."""
    try:
        reply = cognito.admin_initiate_auth(
            UserPoolId=pool_id,
            ClientId=client_id,
            AuthFlow=LOCAL_FLOW,
            AuthParameters={"USERNAME": name},
        )
    except cognito.exceptions.UserNotFoundException:
        known = ", ".join(
            sorted(u["Username"] for u in cognito.list_users(UserPoolId=pool_id)["Users"])
        )
        raise LocalStackError(
            f"There is no local user {name!r}. Make one with `ringi users create`, "
            f"or choose from: {known}."
        ) from None
    except cognito.exceptions.NotAuthorizedException:
        raise LocalStackError(f"The local user {name!r} is disabled.") from None
    return str(reply["AuthenticationResult"]["IdToken"])


def token_of(cognito: Any, client_id: str, name: str) -> str:
    reply = cognito.initiate_auth(
        ClientId=client_id,
        AuthFlow="USER_PASSWORD_AUTH",
        AuthParameters={"USERNAME": name, "PASSWORD": PASSWORD},
    )
    return str(reply["AuthenticationResult"]["IdToken"])
