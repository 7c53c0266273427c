"""Ringi's tables and bucket, and the rights that a role can have on them."""

from collections.abc import Iterable
from typing import Literal

from aws_cdk import CfnResource, Duration, RemovalPolicy, Stack
from aws_cdk import aws_dynamodb as dynamodb
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_s3 as s3
from constructs import Construct

from ringi.core.storage.items import OVERFLOWING, RETENTION_TAG, lifecycle_days
from ringi.core.storage.records import INDEXES, Table
from ringi.gate.ledger.secret import SECRET_OBJECT
from ringi_cdk.logs import log_group
from ringi_cdk.settings import Settings

# "list" reads an index, and "erase" deletes the large bodies in the bucket.
Right = Literal["read", "query", "scan", "list", "put", "check", "add", "delete", "erase"]
# The kind of partition that rights are limited to, or several kinds. None is the whole table.
Kinds = str | tuple[str, ...] | None

_ACTIONS: dict[Right, str] = {
    "read": "dynamodb:BatchGetItem",
    "query": "dynamodb:Query",
    "scan": "dynamodb:Scan",
    "put": "dynamodb:PutItem",
    "check": "dynamodb:ConditionCheckItem",
    "add": "dynamodb:UpdateItem",
    "delete": "dynamodb:DeleteItem",
}
_OBJECT_ACTIONS: dict[Right, tuple[str, ...]] = {
    "read": ("s3:GetObject",),
    "query": ("s3:GetObject",),
    "put": ("s3:PutObject", "s3:PutObjectTagging"),
    "erase": ("s3:DeleteObject",),
}


def removal_policy(settings: Settings) -> RemovalPolicy:
    return RemovalPolicy.RETAIN if settings.keeps_data else RemovalPolicy.DESTROY


def _text(name: str) -> dynamodb.Attribute:
    return dynamodb.Attribute(name=name, type=dynamodb.AttributeType.STRING)


def protected_table(
    scope: Construct,
    name: str,
    settings: Settings,
    keys: tuple[str, str],
    ttl: str | None = None,
    stream: dynamodb.StreamViewType | None = None,
    key: kms.IKey | None = None,
) -> dynamodb.Table:
    """Encrypted with `key`, or else DynamoDB's own, and recoverable to any second."""
    return dynamodb.Table(
        scope,
        name,
        partition_key=_text(keys[0]),
        sort_key=_text(keys[1]),
        time_to_live_attribute=ttl,
        stream=stream,
        billing_mode=dynamodb.BillingMode.PAY_PER_REQUEST,
        encryption=None if key else dynamodb.TableEncryption.AWS_MANAGED,
        encryption_key=key,
        point_in_time_recovery_specification=dynamodb.PointInTimeRecoverySpecification(
            point_in_time_recovery_enabled=True
        ),
        deletion_protection=settings.keeps_data,
        removal_policy=removal_policy(settings),
    )


class Storage(Construct):
    def __init__(
        self, scope: Construct, name: str, settings: Settings, key: kms.IKey | None = None
    ) -> None:
        super().__init__(scope, name)
        self._key, self._key_users = key, list[iam.IPrincipal]()
        self.tables = {table: self._table(table, settings) for table in Table}
        self.bucket = s3.Bucket(
            self,
            "Bodies",
            encryption=s3.BucketEncryption.KMS if key else s3.BucketEncryption.S3_MANAGED,
            encryption_key=key,
            bucket_key_enabled=True if key else None,
            block_public_access=s3.BlockPublicAccess.BLOCK_ALL,
            enforce_ssl=True,
            # Versions are the bucket's point-in-time recovery, and last as long as the tables'.
            versioned=True,
            lifecycle_rules=[
                s3.LifecycleRule(noncurrent_version_expiration=Duration.days(35)),
                *(
                    s3.LifecycleRule(
                        tag_filters={RETENTION_TAG: retention}, expiration=Duration.days(days)
                    )
                    for retention, days in lifecycle_days(settings).items()
                ),
            ],
            removal_policy=removal_policy(settings),
            auto_delete_objects=not settings.keeps_data,
        )
        self._secret_arn = self.bucket.arn_for_objects(SECRET_OBJECT)
        if settings.keeps_data:
            self.bucket.add_to_resource_policy(
                iam.PolicyStatement(
                    effect=iam.Effect.DENY,
                    principals=[iam.AnyPrincipal()],
                    actions=["s3:DeleteObject", "s3:DeleteObjectVersion"],
                    resources=[self._secret_arn],
                )
            )
        else:
            self._own_the_emptiers_logs(settings)

    def _table(self, table: Table, settings: Settings) -> dynamodb.Table:
        stream = dynamodb.StreamViewType.NEW_AND_OLD_IMAGES if table is Table.AUDIT else None
        resource = protected_table(
            self, table.title(), settings, ("pk", "sk"), "ttl", stream, self._key
        )
        for index in INDEXES.get(table, ()):
            resource.add_global_secondary_index(
                index_name=index,
                partition_key=_text(f"{index}_pk"),
                sort_key=_text(f"{index}_sk"),
                projection_type=dynamodb.ProjectionType.KEYS_ONLY,
            )
        return resource

    def _own_the_emptiers_logs(self, settings: Settings) -> None:
        """CDK's bucket emptier would make a log group that `cdk destroy` leaves behind."""
        provider = Stack.of(self).node.find_child(
            "Custom::S3AutoDeleteObjectsCustomResourceProvider"
        )
        handler = provider.node.find_child("Handler")
        assert isinstance(handler, CfnResource)
        logs = log_group(self, "EmptierLogs", settings)
        handler.add_property_override("LoggingConfig.LogGroup", logs.log_group_name)
        # Its last lines can arrive after the group is deleted, and would create it again.
        role = provider.node.find_child("Role")
        assert isinstance(role, CfnResource)
        denial = {"Effect": "Deny", "Action": "logs:CreateLogGroup", "Resource": "*"}
        document = {"Version": "2012-10-17", "Statement": [denial]}
        role.add_property_override(
            "Policies", [{"PolicyName": "NoNewLogGroups", "PolicyDocument": document}]
        )

    def grant(
        self, role: iam.IPrincipal, table: Table, rights: Iterable[Right], kind: Kinds = None
    ) -> None:
        """With `kind`, the rights reach only partitions of that kind, in any tenant."""
        rights, arn = list(rights), self.tables[table].table_arn
        self._allow_the_key(role)
        kinds = kind if isinstance(kind, tuple) else (kind,)
        keys = {"ForAllValues:StringLike": {"dynamodb:LeadingKeys": [f"*#{k}#*" for k in kinds]}}
        indexes = [f"{arn}/index/{index}" for index in INDEXES.get(table, ())]
        bodies = {action for right in rights for action in _OBJECT_ACTIONS.get(right, ())}
        prefixes = ("/".join(filter(None, ["*", table, each, "*"])) for each in kinds)
        objects = [self.bucket.arn_for_objects(prefix) for prefix in prefixes]
        for actions, resources, conditions in (
            ([_ACTIONS[r] for r in rights if r in _ACTIONS], [arn], keys if kind else None),
            (["dynamodb:Query"] if "list" in rights else [], indexes, None),
            (sorted(bodies) if table in OVERFLOWING else [], objects, None),
            (["s3:ListBucket"] if "erase" in rights else [], [self.bucket.bucket_arn], None),
        ):
            if actions:
                role.add_to_principal_policy(
                    iam.PolicyStatement(actions=actions, resources=resources, conditions=conditions)
                )

    def grant_secret(self, role: iam.IPrincipal, *, create: bool = False) -> None:
        """The secret with which personal entities are digested."""
        self._allow_the_key(role)
        action = "s3:PutObject" if create else "s3:GetObject"
        role.add_to_principal_policy(
            iam.PolicyStatement(actions=[action], resources=[self._secret_arn])
        )

    def grant_stream(self, role: iam.IPrincipal, table: Table) -> None:
        """CDK's own grant would let the role decrypt with the key directly."""
        self._allow_the_key(role)
        stream = self.tables[table].table_stream_arn
        assert stream
        reads = ["dynamodb:DescribeStream", "dynamodb:GetRecords", "dynamodb:GetShardIterator"]
        for actions, resource in ((["dynamodb:ListStreams"], "*"), (reads, stream)):
            role.add_to_principal_policy(iam.PolicyStatement(actions=actions, resources=[resource]))

    def _allow_the_key(self, role: iam.IPrincipal) -> None:
        """Only through the two services, so that the role can decrypt nothing else of yours."""
        if not self._key or role in self._key_users:
            return
        self._key_users.append(role)
        region = Stack.of(self).region
        services = [f"{service}.{region}.amazonaws.com" for service in ("dynamodb", "s3")]
        role.add_to_principal_policy(
            iam.PolicyStatement(
                actions=["kms:Decrypt", "kms:GenerateDataKey"],
                resources=[self._key.key_arn],
                conditions={"StringEquals": {"kms:ViaService": services}},
            )
        )
