"""Prints where some agents' code is, and a digest of all that their templates depend on.

It runs in a process of its own, so that it imports the code as it now is.
"""

import contextlib
import importlib
import json
import sys
from pathlib import Path

from ringi.core.values import digest
from ringi.definitions.agents import all_tools, allowed_tools, load_agents
from ringi.definitions.cedar_bundling import bundled_files, sets_in_use
from ringi.definitions.groups import named_groups
from ringi.definitions.tools.schema import input_schema
from ringi.gate.policy import may_need_a_grant
from ringi.wire.values import JsonObject


def outline(paths: list[str]) -> JsonObject:
    agents = load_agents(paths)
    for tool in all_tools(agents.values()):
        input_schema(tool)
    shape = [
        [
            agent.name,
            list(agent.models),
            name,
            may_need_a_grant(agent.policy, tool),
            tool.effect and [tool.effect.operation, str(tool.effect.lands_within)],
            str(tool.timeout),
            tool.needs.lambda_function,
            tool.needs.mcp_client,
        ]
        for agent in agents.values()
        for name, tool in sorted(allowed_tools(agent).items())
    ]
    modules = [importlib.import_module(path.partition(":")[0].partition(".")[0]) for path in paths]
    sources = {getattr(module, "__path__", [module.__file__])[0] for module in modules}
    sets = sets_in_use(paths)
    return {
        "shape": digest([shape, named_groups(agents.values()), bool(sets)]),
        "sources": sorted(sources),
        "cedar_files": sorted({str(cedar.file.absolute()) for _, cedar in sets if cedar.file}),
        "cedar_copies": bundled_files(sets),
    }


if __name__ == "__main__":
    sys.path.insert(0, str(Path.cwd()))
    with contextlib.redirect_stdout(sys.stderr):
        found = outline(sys.argv[1:])
    print(json.dumps(found))
