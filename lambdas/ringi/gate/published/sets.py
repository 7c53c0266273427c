"""Turn a tenant's text into the Cedar sets that judge a call. Each process parses a text once."""

import functools
import json
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ringi.core.errors import DefinitionError, Invalid
from ringi.core.values import canonical_json
from ringi.definitions.agents import Agent, cedar_set
from ringi.definitions.catalog import Catalog
from ringi.gate.published.records import InForce, PublishedVersion, read_version
from ringi.gate.services import CallServices

if TYPE_CHECKING:
    from ringi.definitions.cedar.footing import Footing
    from ringi.definitions.cedar.sets import CedarSet

MAX_BYTES = 100 * 1024
MAX_LINES = 5000
_MOST_KEPT = 128
_SOURCE = "The policy"
# Stands in for a version that is missing or cannot be parsed, so that no rule lapses unnoticed.
_UNREADABLE = """permit (principal, action, resource);
@id("unreadable-version") forbid (principal, action, resource);"""

# A version's text and its footing as JSON, by their digests, with the most recently used last.
_versions: OrderedDict[tuple[str | None, str | None], tuple[str, str]] = OrderedDict()


def sets_in_force(
    deployment: CallServices, in_force: InForce, line_of_agents: Sequence[str]
) -> list["CedarSet"]:
    """One for each agent of the line, so that a delegate is no way around its parent's rules."""
    if not in_force.digest:
        return []
    with suppress(DefinitionError):
        text, footing = _text_and_footing(deployment, in_force)
        if text:
            return sets_of(deployment.catalog, text, line_of_agents, footing)
    return sets_of(deployment.catalog, _UNREADABLE, line_of_agents)


def sets_of(
    catalog: Catalog, text: str, line_of_agents: Sequence[str], footing: str = "{}"
) -> list["CedarSet"]:
    """Ringi's own toolboxes get none, so no set can stop the tenant from replacing it."""
    declared = catalog.declared if text else ()
    line = [agent for agent in catalog.still_deployed(line_of_agents) if agent in declared]
    return [_parsed(text, agent, declared, footing) for agent in line]


def validated(catalog: Catalog, text: str, footing: "Footing | None" = None) -> "CedarSet | None":
    """None for an empty text. Raises Invalid, with the line of each problem.

    Pass the `footing` of a text that has been published, to find the rules that have lapsed since.
    """
    if not text:
        return None
    if len(text.encode(errors="replace")) > MAX_BYTES or text.count("\n") > MAX_LINES:
        limits = f"{MAX_BYTES // 1024} KB and {MAX_LINES:,} lines"
        raise Invalid("invalid_policy", f"A published set can have at most {limits}.")
    try:
        agents = catalog.declared
        return _parsed(text, agents[0], agents, canonical_json(footing or {})).validated()
    except DefinitionError as error:
        raise Invalid("invalid_policy", str(error)) from None


def problems_of(catalog: Catalog, version: PublishedVersion) -> list[str]:
    """Why a version that was valid once does not fit the tools that are deployed now."""
    if version.is_lost:
        return [f"The text of version {version.number} is missing from the store."]
    try:
        validated(catalog, version.text, version.footing)
    except Invalid as refusal:
        return refusal.detail.splitlines()
    return []


def lapses_of(catalog: Catalog, text: str, replaced: PublishedVersion) -> list[str]:
    """What the rules of a valid text could read when `replaced` was published, and cannot now."""
    agents = catalog.declared
    rules = _parsed(text, agents[0], agents, canonical_json(replaced.footing))
    return [problem.message for problem in rules.problems]


def _text_and_footing(deployment: CallServices, in_force: InForce) -> tuple[str, str]:
    """The text is empty if the version is missing."""
    key = (in_force.digest, in_force.footing_digest)
    if (kept := _versions.pop(key, None)) is None:
        stored = read_version(deployment.store, in_force.tenant, in_force.version)
        if not stored or stored.digest != in_force.digest:
            return "", "{}"
        kept = (stored.text, canonical_json(stored.footing))
    _versions[key] = kept
    if len(_versions) > _MOST_KEPT:
        _versions.popitem(last=False)
    return kept


@functools.lru_cache(_MOST_KEPT)
def _parsed(text: str, agent: Agent, among: tuple[Agent, ...], footing: str) -> "CedarSet":
    return cedar_set(text, agent, "published", _SOURCE, among, json.loads(footing))
