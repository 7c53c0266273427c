"""Ringi's own stacks, with every handler behind the campaign's wrapper."""

from aws_cdk import App
from aws_cdk import aws_lambda as lambda_

from benchmarks.campaign.lab.app import wrap
from ringi_cdk.settings import read_settings
from ringi_cdk.stacks import AgentStack, DataStack


def main() -> None:
    app = App()
    data = DataStack(app, read_settings(app.node.get_all_context()))
    stack = AgentStack(app, data, ["benchmarks.real_model.lab.agents:support"])
    for construct in stack.node.find_all():
        if isinstance(construct, lambda_.Function):
            # A real model is slow, so every function keeps the time that it has on AWS.
            wrap(construct, shortened=())
    app.synth()


if __name__ == "__main__":
    main()
