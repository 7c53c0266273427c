"""The onboarding example's stack. It is apart from the others, and made as a user's would be."""

from aws_cdk import App, CfnOutput, Environment, RemovalPolicy, Stack
from aws_cdk import aws_dynamodb as dynamodb
from aws_cdk import aws_iam as iam

from ringi_cdk.construct import Ringi
from ringi_cdk.settings import read_settings

WRITES = ("create_account", "close_account", "grant_licence", "revoke_licence", "order_laptop")


def build_onboarding(app: App) -> Stack:
    region = read_settings(app.node.get_all_context()).region
    stack = Stack(app, "Onboarding", env=Environment(region=region))
    ringi = Ringi(stack, "Ringi", name="onboard", agents=["ringi_examples.onboard:it"])

    journal = dynamodb.Table(
        stack,
        "Journal",
        partition_key=dynamodb.Attribute(name="employee", type=dynamodb.AttributeType.STRING),
        sort_key=dynamodb.Attribute(name="id", type=dynamodb.AttributeType.STRING),
        billing_mode=dynamodb.BillingMode.PAY_PER_REQUEST,
        removal_policy=RemovalPolicy.DESTROY,
    )
    for function in map(ringi.function, WRITES):
        journal.grant(function, "dynamodb:Query", "dynamodb:PutItem")
        function.add_environment("JOURNAL_TABLE", journal.table_name)

    # A real vendor's webhook would run with this role. In the demo, the story plays its part.
    webhook = iam.Role(stack, "Webhook", assumed_by=iam.ServicePrincipal("lambda.amazonaws.com"))
    settler = ringi.grant_settle(webhook, tools=["order_laptop"], name="vendor")
    CfnOutput(stack, "JournalTable", value=journal.table_name)
    CfnOutput(stack, "SettleFunction", value=settler.function_name)
    return stack
