"""The CDK app that deploys the example agents."""

import sys
from collections.abc import Sequence

from aws_cdk import App

from ringi import DefinitionError
from ringi_cdk.onboarding import build_onboarding
from ringi_cdk.settings import read_settings
from ringi_cdk.shop import Shop
from ringi_cdk.sre import AGENT, TOOLBOX, connect_sre, read_sre_settings
from ringi_cdk.stacks import AgentStack, DataStack
from ringi_cdk.waivers import acknowledge_findings


def build(app: App, more_agents: Sequence[str] = ()) -> AgentStack:
    data = DataStack(app, read_settings(app.node.get_all_context()))
    shop = Shop(data, "Shop", data.settings)
    examples = ["ringi_examples.support:support", "ringi_examples.support:shop"]
    agents = AgentStack(app, data, [*examples, *more_agents])
    shop.connect(agents.runtime)
    return agents


def build_examples(app: App) -> AgentStack:
    if not (sre := read_sre_settings(app.node.get_all_context())):
        return build(app)
    agents = build(app, [AGENT, TOOLBOX])
    connect_sre(agents.runtime, sre)
    return agents


def main() -> None:
    app = App()
    try:
        match app.node.try_get_context("example"):
            case None:
                build_examples(app)
            case "onboard":
                build_onboarding(app)
            case other:
                raise DefinitionError(f"The setting example can only be onboard, not {other!r}.")
    except DefinitionError as error:
        sys.exit(str(error))
    acknowledge_findings(app)
    app.synth()


if __name__ == "__main__":
    main()
