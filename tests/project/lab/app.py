from pathlib import Path

from aws_cdk import App, CfnOutput, Duration, Environment, SecretValue, Stack
from aws_cdk import aws_cognito as cognito
from aws_cdk import aws_events as events
from aws_cdk import aws_kms as kms
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_secretsmanager as secretsmanager
from aws_cdk import aws_sqs as sqs
from aws_cdk import aws_stepfunctions as sfn

from ringi_cdk import Ringi

BILLING = """
def handler(event, context):
    if event["yen"] == 13:
        raise RuntimeError("It may have charged")
    return {"yen": -event["yen"]}
"""

app = App()
stack = Stack(app, "Company", env=Environment(region="ap-northeast-1"))
pool = cognito.UserPool(stack, "Staff", custom_attributes={"tenant": cognito.StringAttribute()})
shop = {
    "url": app.node.get_context("issuer"),
    "audience": "ringi",
    "tenant_claim": "shop",
    "user_prefix": "",
    "back_ends": {"checkout": "tenant-a"},
    "settles": {"checkout": ["pay_invoice"]},
}
one = Ringi(
    stack,
    "One",
    name="one",
    agents=["own_lab:desk", "own_lab:counter", "own_lab.bills:bills"],
    services={"orders": {"tenant": "tenant-a"}},
    user_pool=pool,
    pool_tenant_claim="custom:tenant",
    key=kms.Key(stack, "Key"),
    issuers=[shop],
    # The local stack must set this aside. Nothing listens there.
    api_url="https://127.0.0.1/desk",
)
secret = secretsmanager.Secret(
    stack, "Carrier", secret_string_value=SecretValue.unsafe_plain_text("for-tests")
)
secret.grant_read(one.function("carrier_key"))
for tool in ("carrier_key", "pry"):
    one.function(tool).add_environment("SECRET_ARN", secret.secret_arn)
Ringi(stack, "Two", name="two", agents=["own_lab:pricing"], user_pool=pool, pool_tenant="staff")

gifts = one.trigger(
    "Gifts",
    service="orders",
    toolbox="counter",
    tool="send_gift",
    arguments={"order": "{{ $.order }}"},
    reference="gift-{{ $.order }}",
)
gifts.on_queue(sqs.Queue(stack, "GiftQueue", queue_name="gifts"))
CfnOutput(stack, "DeadGifts", value=gifts.dead_letters.queue_url)
flow = sfn.DefinitionBody.from_chainable(gifts.task(stack, "Send the gift"))
CfnOutput(stack, "Flow", value=sfn.StateMachine(stack, "M", definition_body=flow).state_machine_arn)
late = events.EventPattern(source=["shop"], detail_type=["Order late"])
one.trigger("Late", service="orders", agent="desk", prompt="{{ $.detail.question }}").on_rule(
    events.Rule(stack, "OrderLate", event_pattern=late)
)
lambda_.Function(
    stack,
    "Billing",
    function_name="billing",
    runtime=lambda_.Runtime.PYTHON_3_14,
    handler="index.handler",
    code=lambda_.Code.from_inline(BILLING),
)

webhook = lambda_.Function(
    stack,
    "Webhook",
    function_name="webhook",
    runtime=lambda_.Runtime.PYTHON_3_14,
    handler="index.handler",
    code=lambda_.Code.from_inline(Path(__file__).with_name("webhook.txt").read_text()),
    timeout=Duration.seconds(30),
    environment={"BANK_SECRET": secret.secret_arn},
)
secret.grant_read(webhook)
exec(Path(__file__).with_name("grant.txt").read_text(), {"ringi": one, "webhook": webhook})
bills = one.trigger("Bills", service="orders", toolbox="bills", tool="pay_invoice")
paying = sfn.DefinitionBody.from_chainable(bills.task(stack, "Pay"))
machine = sfn.StateMachine(stack, "PayingMachine", definition_body=paying)
CfnOutput(stack, "Paying", value=machine.state_machine_arn)
app.synth()
