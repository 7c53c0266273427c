"""The secret key for the digests that stand for personal entities in the ledger.

It is an object in the S3 bucket for two reasons. It lasts exactly as long as the ledger, through
any update or rollback of the stacks. And a copy of the ledger or the audit trail does not hold it.
"""

import secrets
from http import HTTPStatus

from botocore.exceptions import ClientError

from ringi.core.aws import client
from ringi.core.services import Services
from ringi.definitions.tools.tool import Effect
from ringi.gate.ledger.entities import hashed, looks_personal
from ringi.gate.ledger.known_operations import KnownOperations

SECRET_OBJECT = "_/entity-secret"


def fingerprint(secret: bytes) -> str:
    return hashed("fingerprint", secret)[:16]


def read_secret(bucket: str, known: KnownOperations) -> bytes | None:
    """None if it is gone, or is not the one that the ledger's keys were made with."""
    try:
        secret: bytes = client("s3").get_object(Bucket=bucket, Key=SECRET_OBJECT)["Body"].read()
    except ClientError as error:
        # S3 answers 403 for a missing object to a role that may not list the bucket.
        if _status(error) in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
            return None
        raise
    return secret if secret and known.secret_fingerprint in (None, fingerprint(secret)) else None


def secret_for(deployment: Services, entity: str, *effects: Effect) -> bytes | None:
    """The secret, if any of these effects stores this entity as a digest."""
    if not (looks_personal(entity) or any(effect.personal for effect in effects)):
        return None
    return read_secret(deployment.wiring.bucket, deployment.store.latest(KnownOperations()))


def create_secret(bucket: str, known: KnownOperations) -> None:
    """Create the secret, unless one has been used: a new secret would change every personal key."""
    if known.secret_fingerprint:
        return
    try:
        body = secrets.token_hex(32).encode()
        client("s3").put_object(Bucket=bucket, Key=SECRET_OBJECT, Body=body, IfNoneMatch="*")
    except ClientError as error:
        if _status(error) != HTTPStatus.PRECONDITION_FAILED:
            raise


def _status(error: ClientError) -> int:
    return int(error.response["ResponseMetadata"]["HTTPStatusCode"])
