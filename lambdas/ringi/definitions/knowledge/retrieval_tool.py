"""A tool that searches documents or a knowledge base.

Every function imports this, so whatever does the work is imported on first use.
"""

import functools
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from ringi.core.errors import DefinitionError
from ringi.definitions.field_checks import (
    require_text,
    require_type,
)
from ringi.definitions.knowledge.passages import Passage, Passages, Query
from ringi.definitions.knowledge.sources import Documents, KnowledgeBase
from ringi.definitions.tools.tool import Call, Checked, Needs, Tool, tool

MAX_PASSAGES = 10


@dataclass(frozen=True, kw_only=True, eq=False)
class RetrievalTool(Tool[Query, Passages]):
    source: Documents | KnowledgeBase

    @property
    def needs(self) -> Needs:
        if isinstance(source := self.source, KnowledgeBase):
            return Needs(knowledge_base_id=source.id)
        return Needs(documents=(source.folder, functools.partial(_write_index, source)))


def _write_index(source: Documents, file: Path) -> None:
    import sqlite3

    from ringi.definitions.knowledge.documents import read_passages
    from ringi.definitions.knowledge.index import write_index

    with closing(sqlite3.connect(file)) as index:
        write_index(index, read_passages(source))


def retrieval_tool(
    name: str,
    description: str,
    source: Documents | KnowledgeBase,
    *,
    passages: int = 3,
    untrusted: bool | None = None,
    check: Callable[[Query, Call], Checked | None] | None = None,
) -> RetrievalTool:
    """A tool that takes a `query`, and returns the best passages with their source.

    Documents are deployed like code, so they are trusted. A Knowledge Base changes on its own,
    so it is untrusted. `untrusted` overrules either. `check` may refuse a caller, as for any tool.
    """
    if not isinstance(source, Documents | KnowledgeBase):
        raise DefinitionError(f"The source of {name} must be Documents or a KnowledgeBase.")
    require_text(name=name, description=description)
    require_type(int, "a whole number", passages=passages)
    if not 1 <= passages <= MAX_PASSAGES:
        raise DefinitionError(f"{name} may return from 1 to {MAX_PASSAGES} passages.")

    def search(args: Query, call: Call) -> Passages:
        return Passages(passages=_search(name, source, args.query, call, passages))

    search.__name__, search.__doc__ = name, description
    is_untrusted = isinstance(source, KnowledgeBase) if untrusted is None else untrusted
    plain = tool(untrusted=is_untrusted, trusted=not is_untrusted, check=check, read_only=True)(
        search
    )
    return RetrievalTool(**vars(plain), source=source)


def _search(
    name: str, source: Documents | KnowledgeBase, query: str, call: Call, count: int
) -> list[Passage]:
    if isinstance(source, KnowledgeBase):
        from ringi.definitions.knowledge.bedrock import retrieve

        return retrieve(source, query, count, call.caller.tenant)
    from ringi.definitions.knowledge.search import search

    return search(name, source, query, count)
