"""A deployment with its Slack workspace, and whom a linked account stands for at this moment."""

from dataclasses import dataclass
from typing import Protocol

from ringi.core.aws import client
from ringi.entrypoints.slack.web_api import WebApi
from ringi.entrypoints.slack.words import Words
from ringi.gate.calls.tool_requests import GateServices
from ringi.operations.slack.links import Link
from ringi.wire.callers import Caller


class Pool(Protocol):
    """What Slack needs to know of the user pool, beyond the directory."""

    def subject_of(self, user: str) -> str | None:
        """The id of the account that has this name now."""

    def members_of(self, group: str) -> set[str]:
        """Of every tenant."""


@dataclass(frozen=True)
class CognitoPool:
    pool_id: str

    def subject_of(self, user: str) -> str | None:
        cognito = client("cognito-idp")
        try:
            found = cognito.admin_get_user(UserPoolId=self.pool_id, Username=user)
        except cognito.exceptions.UserNotFoundException:
            return None
        return next(str(each["Value"]) for each in found["UserAttributes"] if each["Name"] == "sub")

    def members_of(self, group: str) -> set[str]:
        cognito = client("cognito-idp")
        pages = cognito.get_paginator("list_users_in_group").paginate(
            UserPoolId=self.pool_id, GroupName=group
        )
        try:
            return {user["Username"] for page in pages for user in page["Users"]}
        except cognito.exceptions.ResourceNotFoundException:
            return set()


@dataclass(frozen=True, kw_only=True)
class Workspace:
    """A deployment, and the Slack workspace that it is connected to."""

    deployment: GateServices
    pool: Pool
    api: WebApi
    console_url: str
    updates_url: str

    def person_behind(self, link: Link) -> Caller | None:
        """With their present groups. None once their account is disabled, deleted or replaced."""
        person = self.deployment.directory.person(link.tenant, link.user)
        return person if person and self.pool.subject_of(link.user) == link.subject else None

    def words_for(self, link: Link | None) -> Words:
        return Words(link.language if link else None, self.deployment.options.utc_offset_hours)
