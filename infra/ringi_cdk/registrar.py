"""Stops a deployment that could repeat an effect, and brings stored data up to date for it."""

from collections.abc import Iterable, Sequence

from aws_cdk import CfnResource
from constructs import Construct

from ringi.core.settings import WIRING_VARIABLE, Wiring
from ringi.core.storage.records import Table
from ringi.definitions.tools.tool import Effect
from ringi.gate.ledger.known_operations import KnownOperations, declared_traits
from ringi.operations.usage.records import USAGE_KIND
from ringi_cdk.bundle import Bundle
from ringi_cdk.functions import Function
from ringi_cdk.settings import Settings
from ringi_cdk.storage import Storage

# Lambda's limit. The first upgrade of a large ledger needs it, to index every entity.
SECONDS = 900


class Registrar(Construct):
    def __init__(
        self,
        scope: Construct,
        name: str,
        *,
        settings: Settings,
        bundle: Bundle,
        storage: Storage,
        wiring: Wiring,
        effects: Sequence[Effect],
    ) -> None:
        super().__init__(scope, name)
        provider = Function(
            self,
            "Provider",
            settings=settings,
            bundle=bundle,
            function_name=f"{settings.name_prefix}-registrar",
            handler="ringi.handlers.registrar.handler",
            seconds=SECONDS,
            environment={WIRING_VARIABLE: wiring.model_dump_json()},
        )
        storage.grant(provider.role, Table.LEDGER, ["read", "put", "scan"])
        storage.grant(provider.role, Table.APPROVALS, ["scan"])
        storage.grant(
            provider.role, Table.APPROVALS, ["read", "query", "put", "delete"], "approval"
        )
        for kind in ("audiences", "requests"):
            storage.grant(provider.role, Table.APPROVALS, ["read", "put"], kind)
        storage.grant(provider.role, Table.RUNS, ["scan"])
        storage.grant(provider.role, Table.RUNS, ["read", "put"], USAGE_KIND)
        storage.grant_secret(provider.role, create=True)
        self._provider = provider
        # CloudFormation asks the provider only when a property changes. This one changes with the
        # format, so that an older release's own registrar is asked before it is deployed again.
        version = KnownOperations.newest_format
        self._ledger = f"format {version}, restored at {settings.restored_at}"
        self.verdict = self._resource(
            "Operations",
            Deployed=" ".join(sorted(effect.operation for effect in effects)),
            Retiring=" ".join(settings.retired_operations),
            Traits=" ".join(sorted(each for one in effects for each in declared_traits(one))),
        )
        self._afterwards = self._resource(
            "Entities",
            Approvals=f"inbox 1, {self._ledger}",
            # In another time zone, the runs so far fall on other days.
            Usage=f"totals 1, UTC{settings.utc_offset_hours:+}, {self._ledger}",
        )

    def index_again_after(self, functions: Iterable[Function]) -> None:
        """The old functions go on storing effects and approvals until each has been replaced."""
        self._afterwards.node.add_dependency(*(each.function for each in functions))

    def _resource(self, name: str, **properties: str) -> CfnResource:
        return CfnResource(
            self,
            name,
            type="AWS::CloudFormation::CustomResource",
            properties={
                "ServiceToken": self._provider.function.function_arn,
                "ServiceTimeout": SECONDS + 60,
                "Ledger": self._ledger,
                **properties,
            },
        )
