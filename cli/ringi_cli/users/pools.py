"""Find a deployment. Only this module makes clients with the person's own AWS credentials."""

import os
from dataclasses import dataclass
from typing import Any

import boto3
from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import NoCredentialsError

from ringi.core.settings import Address, address_parameter
from ringi_cli.errors import CommandError
from ringi_cli.local.handle import LocalStack

DEFAULT_REGION = "ap-northeast-1"
_PATIENCE = Config(connect_timeout=10, retries={"mode": "standard", "total_max_attempts": 3})


@dataclass(frozen=True)
class Pool:
    id: str
    client_id: str
    api_url: str
    region: str
    # A client with an administrator's rights.
    cognito: Any


def local_pool(stack: LocalStack) -> Pool:
    pool_id, client_id = stack.outputs["UserPoolId"], stack.outputs["UserPoolClientId"]
    return Pool(pool_id, client_id, stack.api_url, stack.region, stack.client("cognito-idp"))


def deployed_pool(stage: str, region: str | None) -> Pool:
    address, found_in = deployed_address(stage, region)
    cognito = own_client("cognito-idp", found_in)
    return Pool(address.pool_id, address.client_id, address.api_url, found_in, cognito)


def deployed_address(stage: str, region: str | None) -> tuple[Address, str]:
    """With the region in which it was found."""
    regions = likely_regions(region)
    for each in regions:
        if address := find_address(stage, each):
            return address, each
    raise CommandError(
        f"There is no deployment {deployment_name(stage)} in {' or '.join(regions)}: "
        "deploy it, or name its region with --region."
    )


def deployment_name(stage: str) -> str:
    """A bare stage is the example app's. Any other is NAME-STAGE."""
    return stage if "-" in stage else f"ringi-{stage}"


def likely_regions(given: str | None) -> list[str]:
    own = os.environ.get("AWS_REGION") or boto3.Session().region_name
    return [given] if given else list(dict.fromkeys(filter(None, [own, DEFAULT_REGION])))


def own_client(service: str, region: str) -> Any:
    return boto3.Session().client(service, region_name=region, config=_PATIENCE)


def find_address(stage: str, region: str) -> Address | None:
    ssm = own_client("ssm", region)
    try:
        found = ssm.get_parameter(Name=address_parameter(deployment_name(stage)))
    except NoCredentialsError as error:
        raise CommandError(
            "There are no AWS credentials to find the stack with: set AWS_PROFILE or, "
            "to sign in without any, pass --api-url and --client-id."
        ) from error
    except ssm.exceptions.ParameterNotFound:
        return None
    return Address.model_validate_json(found["Parameter"]["Value"])


def public_cognito(region: str) -> Any:
    """A client for signing in, which needs no AWS credentials."""
    config = _PATIENCE.merge(Config(signature_version=UNSIGNED))
    return boto3.Session().client("cognito-idp", region_name=region, config=config)
