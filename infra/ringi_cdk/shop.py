"""The example shop's own tables, and what each of its tools may do to them."""

from aws_cdk import CfnOutput, CfnResource, Stack
from aws_cdk import aws_dynamodb as dynamodb
from constructs import Construct

from ringi_cdk.functions import Function
from ringi_cdk.runtime import Runtime
from ringi_cdk.settings import Settings
from ringi_cdk.storage import protected_table
from ringi_examples.support.seed import UNANSWERED_ORDER


class Shop(Construct):
    def __init__(self, scope: Construct, name: str, settings: Settings) -> None:
        super().__init__(scope, name)
        self.orders = protected_table(self, "Orders", settings, ("tenant", "order_id"))
        self.payments = protected_table(self, "Payments", settings, ("order_key", "payment_id"))
        CfnOutput(Stack.of(self), "OrdersTable", value=self.orders.table_name)
        CfnOutput(Stack.of(self), "PaymentsTable", value=self.payments.table_name)

    def connect(self, runtime: Runtime) -> None:
        status, refund = runtime.tools["get_order_status"], runtime.tools["refund_order"]
        _use(status, "ORDERS_TABLE", self.orders, "GetItem")
        _use(refund, "ORDERS_TABLE", self.orders, "GetItem")
        _use(refund, "PAYMENTS_TABLE", self.payments, "Query", "PutItem")
        if runtime.settings.stage == "dev":
            self._seed(runtime)
            refund.function.add_environment("UNANSWERED_ORDER", UNANSWERED_ORDER)

    def _seed(self, runtime: Runtime) -> None:
        stack = Stack.of(runtime)
        seeder = Function(
            stack,
            "Seeder",
            settings=runtime.settings,
            bundle=runtime.bundle,
            function_name=f"{runtime.settings.name_prefix}-seeder",
            handler="ringi_examples.support.seed.handler",
            seconds=30,
            environment={},
        )
        _use(seeder, "ORDERS_TABLE", self.orders, "PutItem")
        CfnResource(
            stack,
            "DemoOrders",
            type="AWS::CloudFormation::CustomResource",
            properties={"ServiceToken": seeder.function.function_arn, "ServiceTimeout": 180},
        )


def _use(function: Function, variable: str, table: dynamodb.Table, *actions: str) -> None:
    function.function.add_environment(variable, table.table_name)
    function.allow([f"dynamodb:{action}" for action in actions], [table.table_arn])
