"""Read a user of the pool as they are now, for when no token of theirs is at hand."""

import os
import re
from typing import Protocol

from ringi.core.aws import client
from ringi.core.identity import MAX_USER_LENGTH, is_service_name
from ringi.wire.callers import Caller
from ringi.wire.values import Value

DIRECTORY_VARIABLE = "RINGI_DIRECTORY"


class Directory(Protocol):
    def person(self, tenant: str, user: str) -> Caller | None:
        """With their present groups, and their name as the pool spells it.

        None if there is no such user in the tenant, or if their account is disabled.
        """


class DirectoryWiring(Value):
    pool_id: str
    # Every user's one tenant, or else the attribute that names each one's.
    tenant: str | None
    tenant_claim: str


def could_be_a_user(name: str) -> bool:
    is_well_formed = name.isprintable() and re.fullmatch(rf"\S{{1,{MAX_USER_LENGTH}}}", name)
    return bool(is_well_formed) and not is_service_name(name)


class CognitoDirectory:
    """Only a function that has been given the right to read the pool has its wiring."""

    def person(self, tenant: str, user: str) -> Caller | None:
        if not could_be_a_user(user):
            return None
        wiring = DirectoryWiring.model_validate_json(os.environ[DIRECTORY_VARIABLE])
        cognito = client("cognito-idp")
        try:
            found = cognito.admin_get_user(UserPoolId=wiring.pool_id, Username=user)
            attributes = {each["Name"]: each.get("Value") for each in found["UserAttributes"]}
            home = wiring.tenant or attributes.get(wiring.tenant_claim)
            if not found["Enabled"] or home != tenant or is_service_name(found["Username"]):
                return None
            pages = cognito.get_paginator("admin_list_groups_for_user").paginate(
                UserPoolId=wiring.pool_id, Username=found["Username"]
            )
            groups = sorted(group["GroupName"] for page in pages for group in page["Groups"])
        except cognito.exceptions.UserNotFoundException:
            return None
        return Caller(tenant=tenant, user=found["Username"], groups=tuple(groups))
