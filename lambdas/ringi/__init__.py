"""Give an AI agent real actions: checked, approved, and done once.

The names exported here are the public API. So are `ringi.client` and `ringi.testing`. Every other
submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

# Type checkers read the imports. With `__getattr__` in sight, they would accept any name.
if TYPE_CHECKING:
    from ringi.core.errors import DefinitionError as DefinitionError
    from ringi.core.errors import PreconditionFailed as PreconditionFailed
    from ringi.core.errors import ToolError as ToolError
    from ringi.core.errors import Unavailable as Unavailable
    from ringi.definitions.agents import Agent as Agent
    from ringi.definitions.external.lambda_tool import lambda_tool as lambda_tool
    from ringi.definitions.external.mcp_tool import mcp_tool as mcp_tool
    from ringi.definitions.knowledge.retrieval_tool import retrieval_tool as retrieval_tool
    from ringi.definitions.knowledge.sources import Documents as Documents
    from ringi.definitions.knowledge.sources import KnowledgeBase as KnowledgeBase
    from ringi.definitions.limits import AmountCap as AmountCap
    from ringi.definitions.limits import Breaker as Breaker
    from ringi.definitions.limits import Rate as Rate
    from ringi.definitions.limits import SpendCaps as SpendCaps
    from ringi.definitions.policy import Deny as Deny
    from ringi.definitions.policy import Policy as Policy
    from ringi.definitions.policy import Rule as Rule
    from ringi.definitions.procedures import Step as Step
    from ringi.definitions.procedures import procedure as procedure
    from ringi.definitions.stages import Stage as Stage
    from ringi.definitions.toolboxes import Toolbox as Toolbox
    from ringi.definitions.tools.later import Accepted as Accepted
    from ringi.definitions.tools.later import Failed as Failed
    from ringi.definitions.tools.original import Original as Original
    from ringi.definitions.tools.reviews import Review as Review
    from ringi.definitions.tools.tool import Call as Call
    from ringi.definitions.tools.tool import Checked as Checked
    from ringi.definitions.tools.tool import Effect as Effect
    from ringi.definitions.tools.tool import anyone as anyone
    from ringi.definitions.tools.tool import tool as tool
    from ringi.wire.callers import Caller as Caller
    from ringi.wire.text import Text as Text
else:
    _HOMES = {
        "definitions.agents": ("Agent",),
        "core.errors": ("DefinitionError", "PreconditionFailed", "ToolError", "Unavailable"),
        "wire.callers": ("Caller",),
        "wire.text": ("Text",),
        "definitions.knowledge.retrieval_tool": ("retrieval_tool",),
        "definitions.knowledge.sources": ("Documents", "KnowledgeBase"),
        "definitions.limits": ("AmountCap", "Breaker", "Rate", "SpendCaps"),
        "definitions.external.lambda_tool": ("lambda_tool",),
        "definitions.external.mcp_tool": ("mcp_tool",),
        "definitions.policy": ("Deny", "Policy", "Rule"),
        "definitions.tools.reviews": ("Review",),
        "definitions.tools.original": ("Original",),
        "definitions.stages": ("Stage",),
        "definitions.procedures": ("Step", "procedure"),
        "definitions.toolboxes": ("Toolbox",),
        "definitions.tools.later": ("Accepted", "Failed"),
        "definitions.tools.tool": ("Call", "Checked", "Effect", "anyone", "tool"),
    }
    __all__ = sorted(name for names in _HOMES.values() for name in names)

    def __getattr__(name: str) -> object:
        """Loaded on first use, so that the CLI's help and pytest's start need no pydantic."""
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"ringi.{module}"), name)
        raise AttributeError(f"module 'ringi' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
