"""The seals' bucket and key, and the one function that may write to the first and use the other."""

from aws_cdk import Duration, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_s3 as s3
from constructs import Construct

from ringi.core.audit_events import OPERATIONS
from ringi.core.settings import SEALS_VARIABLE, WIRING_VARIABLE, SealWiring
from ringi.core.storage.records import Table
from ringi.operations.audit.sealer import MAX_EVENTS_PER_SEAL
from ringi_cdk.functions import Function
from ringi_cdk.runtime import Runtime
from ringi_cdk.settings import Settings
from ringi_cdk.storage import Storage, removal_policy

# A longer window makes fewer seals, and leaves an event unsealed for longer.
BATCHING_SECONDS = 2


def sealer_role_name(settings: Settings) -> str:
    """Computed, because the data's policies name a role that is made after them."""
    return f"{settings.name_prefix}-sealer-{settings.region}"


def _deny(actions: list[str], resource: str, unless: str | None = None) -> iam.PolicyStatement:
    return iam.PolicyStatement(
        effect=iam.Effect.DENY,
        principals=[iam.AnyPrincipal()],
        actions=actions,
        resources=[resource],
        conditions={"ArnNotEquals": {"aws:PrincipalArn": unless}} if unless else None,
    )


def _lock(settings: Settings) -> s3.ObjectLockRetention | None:
    period = Duration.days(settings.audit_days)
    if settings.seal_lock == "compliance":
        return s3.ObjectLockRetention.compliance(period)
    return s3.ObjectLockRetention.governance(period) if settings.seal_lock != "off" else None


class Seals(Construct):
    def __init__(self, scope: Construct, name: str, settings: Settings) -> None:
        super().__init__(scope, name)
        stack = Stack.of(self)
        sealer = f"arn:{stack.partition}:iam::{stack.account}:role/{sealer_role_name(settings)}"
        self.key = kms.Key(
            self,
            "Key",
            description=f"Signs the audit seals of {settings.name_prefix}",
            key_spec=kms.KeySpec.ECC_NIST_P256,
            key_usage=kms.KeyUsage.SIGN_VERIFY,
            removal_policy=removal_policy(settings),
            pending_window=Duration.days(30 if settings.keeps_data else 7),
        )
        self.key.add_to_resource_policy(_deny(["kms:Sign"], "*", unless=sealer))
        self.bucket = s3.Bucket(
            self,
            "Bucket",
            encryption=s3.BucketEncryption.S3_MANAGED,
            block_public_access=s3.BlockPublicAccess.BLOCK_ALL,
            enforce_ssl=True,
            versioned=True,
            object_lock_default_retention=_lock(settings),
            removal_policy=removal_policy(settings),
            auto_delete_objects=not settings.keeps_data,
        )
        objects = self.bucket.arn_for_objects("*")
        self.bucket.add_to_resource_policy(_deny(["s3:PutObject"], objects, unless=sealer))
        if settings.keeps_data:
            deleting = ["s3:DeleteObject", "s3:DeleteObjectVersion"]
            self.bucket.add_to_resource_policy(_deny(deleting, objects))
            # A retained bucket must keep what protects it.
            assert self.bucket.policy
            self.bucket.policy.apply_removal_policy(removal_policy(settings))


class Sealer(Construct):
    def __init__(
        self, scope: Construct, name: str, *, runtime: Runtime, storage: Storage, seals: Seals
    ) -> None:
        super().__init__(scope, name)
        settings, audit = runtime.settings, storage.tables[Table.AUDIT]
        self.seals = seals
        self.wiring = SealWiring(
            deployment_id=runtime.wiring.deployment_id,
            bucket=seals.bucket.bucket_name,
            key=seals.key.key_arn,
            sealer=f"{settings.name_prefix}-sealer",
        )
        self.handler = sealer = Function(
            self,
            "Sealer",
            settings=settings,
            bundle=runtime.bundle,
            function_name=self.wiring.sealer,
            role_name=sealer_role_name(settings),
            handler="ringi.handlers.sealer.handler",
            seconds=120,
            environment={
                WIRING_VARIABLE: runtime.wiring.model_dump_json(),
                SEALS_VARIABLE: self.wiring.model_dump_json(),
            },
        )
        storage.grant(sealer.role, Table.AUDIT, ["query"])
        storage.grant(sealer.role, Table.RUNS, ["list", "read"])
        sealer.allow(["kms:Sign"], [seals.key.key_arn])
        sealer.allow(["s3:ListBucketVersions"], [seals.bucket.bucket_arn])
        sealer.allow(["s3:GetObjectVersion", "s3:PutObject"], [seals.bucket.arn_for_objects("*")])
        storage.grant_stream(sealer.role, Table.AUDIT)
        # With no limit on retries, a batch comes again until it is sealed or a day old.
        sealer.function.add_event_source_mapping(
            "Stream",
            event_source_arn=audit.table_stream_arn,
            starting_position=lambda_.StartingPosition.TRIM_HORIZON,
            batch_size=MAX_EVENTS_PER_SEAL,
            max_batching_window=Duration.seconds(BATCHING_SECONDS),
        )
        for tool in runtime.tools.values():
            tool.role.add_to_policy(_no_operator_events(audit.table_arn))

    def serve(self, api: Function) -> None:
        """Let the API ask for export pages, and read the seals and the public key."""
        api.function.add_environment(SEALS_VARIABLE, self.wiring.model_dump_json())
        api.allow(["lambda:InvokeFunction"], [self.handler.function.function_arn])
        api.allow(["kms:GetPublicKey"], [self.seals.key.key_arn])
        api.allow(["s3:ListBucketVersions"], [self.seals.bucket.bucket_arn])
        api.allow(["s3:GetObjectVersion"], [self.seals.bucket.arn_for_objects("*")])


def _no_operator_events(table_arn: str) -> iam.PolicyStatement:
    return iam.PolicyStatement(
        effect=iam.Effect.DENY,
        actions=["dynamodb:PutItem"],
        resources=[table_arn],
        conditions={"ForAnyValue:StringLike": {"dynamodb:LeadingKeys": [f"*#audit#{OPERATIONS}*"]}},
    )
