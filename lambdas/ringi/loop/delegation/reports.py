"""The part of a report that code writes: findings, what is missing, and sources. Pure."""

from ringi.loop.agent_run import AgentRun
from ringi.loop.conversation.messages import Citations
from ringi.loop.conversation.turns import Turn
from ringi.loop.delegation.citations import checked, tags_in
from ringi.loop.delegation.gaps import unanswered, unsupported
from ringi.loop.delegation.waves import finding_of, plans_of

_WORDS = {
    "findings": ("## Findings", "## 調査結果"),
    "missing": ("## What is missing", "## 不足している情報"),
    "sources": ("## Sources", "## 出典"),
    "no finding": ("- `{}` gave no finding ({}).", "- `{}` の結果は得られませんでした（{}）。"),
    "no data": (
        "- Every call of `{}` failed ({}).",
        "- `{}` の呼び出しはすべて失敗しました（{}）。",
    ),
    "unchecked": (
        "- `{}` did not check what came of `{}`.",
        "- `{}` は `{}` の実行後の状態を確認していません。",
    ),
    "uncited": ("- A finding of `{}` cites no call.", "- `{}` の結果には出典がありません。"),
    "unfounded": (
        "**Warning: no call that ran has the tag {}. Do not rely on what cites it.**",
        "**警告: {} の呼び出しは実行されていません。これに基づく記述は信頼できません。**",
    ),
}


def citations_of(run: AgentRun, turn: Turn) -> Citations | None:
    last = turn.steps[-1].reply if turn.steps else None
    return (last.citations or checked("", [turn], run.agent)) if last and last.cites else None


def findings_of(run: AgentRun, turn: Turn) -> list[str]:
    """The paragraphs that Ringi appends to the model's answer, before its sources.

    A child run gets no section of findings, because its parent reads its calls directly.
    """
    words = {name: both[run.language == "ja"] for name, both in _WORDS.items()}
    citations = citations_of(run, turn)
    planned = [(s.agent, result) for plan in plans_of(turn) for _, s, result in plan.steps()]
    found = [(agent, text) for agent, result in planned if result and (text := finding_of(result))]
    uncited = [agent for agent, text in found if citations and not tags_in(text)]

    paragraphs = []
    if citations and citations.unfounded:
        paragraphs.append(words["unfounded"].format(", ".join(map(_tag, citations.unfounded))))
    # With a one-step plan, the findings would only repeat the answer.
    if found and not run.ancestors and (len(planned) > 1 or run.status != "succeeded"):
        paragraphs.append(words["findings"])
        paragraphs += (part for agent, text in found for part in (f"### `{agent}`", _quoted(text)))
    gaps = [*unanswered(turn), *(unsupported(turn) if citations else ())]
    missing = [words[gap.kind].format(gap.agent, gap.detail) for gap in gaps]
    if missing := [*missing, *map(words["uncited"].format, uncited)]:
        paragraphs += [words["missing"], "\n".join(dict.fromkeys(missing))]
    return paragraphs


def sources_of(run: AgentRun, turn: Turn) -> list[str]:
    citations = citations_of(run, turn)
    if not (citations and citations.sources):
        return []
    return [_WORDS["sources"][run.language == "ja"], _sources(citations)]


def _tag(tag: str) -> str:
    return f"`[#{tag}]`"


def _quoted(finding: str) -> str:
    """In a block quote, a model's open fence or made-up heading cannot pass for what follows."""
    return "\n".join(f"> {line}".rstrip() for line in finding.splitlines())


def _sources(citations: Citations) -> str:
    return "\n".join(
        f"- {_tag(source.tag)} `{source.agent}`: `{source.ref.tool} "
        + source.arguments.replace("`", r"\u0060")
        + f"` ({source.outcome})"
        for source in citations.sources
    )
