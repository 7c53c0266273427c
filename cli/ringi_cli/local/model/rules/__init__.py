"""Replies made by rule. An agent that makes all its calls at once is listed in `AGENTS`."""

from typing import Protocol

from .. import tokens
from ..conversation import Conversation, Exchange, members
from ..replies import Reply, reply
from . import onboard, outcomes, spelled_out, sre, sre_specialists, support


class AgentRules(Protocol):
    TOOLS: frozenset[str]

    def plan(self, conversation: Conversation) -> list[Reply] | str:
        """The calls that the prompt asks for, or a sentence to say in their place."""

    def recall(self, conversation: Conversation) -> list[Exchange]:
        """The calls of earlier turns that the prompt asks about."""

    def describe(self, exchange: Exchange, conversation: Conversation) -> str | None:
        """What a successful call of one of `TOOLS` found or did."""

    def explain(self, error: str, conversation: Conversation) -> str | None:
        """What an error code of this agent's tools means."""


AGENTS: list[AgentRules] = [support, onboard]


def reply_to(conversation: Conversation, max_tokens: int | None) -> Reply:
    move = _next_move(conversation)
    if not isinstance(move, str):
        if max_tokens is None or tokens.of_reply(move.content()) <= max_tokens:
            return move
        return reply(tokens.cut(_label(conversation), max_tokens), stop_reason="max_tokens")
    text = f"{_label(conversation)} {move}"
    if max_tokens is None or tokens.count(text) <= max_tokens:
        return reply(text)
    return reply(tokens.cut(text, max_tokens), stop_reason="max_tokens")


def _next_move(conversation: Conversation) -> Reply | str:
    if sre.PLAN_TOOL in conversation.tools:
        return sre.next_move(conversation)
    if sre_specialists.TOOLS & conversation.tools:
        return sre_specialists.next_move(conversation)
    told = conversation.exchanges or [e for agent in AGENTS for e in agent.recall(conversation)]
    if told:
        return "\n".join(_summary(each, conversation) for each in told)
    plan = _plan(conversation)
    return plan if isinstance(plan, str) else reply(*plan)


def _label(conversation: Conversation) -> str:
    return conversation.pick("[オフラインの代替モデル]", "[offline stand-in model]")


def _plan(conversation: Conversation) -> list[Reply] | str:
    if spelled := spelled_out.call_in(conversation):
        return [spelled]
    agent = max(AGENTS, key=lambda agent: len(agent.TOOLS & conversation.tools))
    if agent.TOOLS & conversation.tools:
        plan = agent.plan(conversation)
        if isinstance(plan, str):
            return plan
        if offered := [
            call
            for call in plan
            if all(use["name"] in conversation.tools for use in members(call.blocks, "toolUse"))
        ]:
            return offered
    return conversation.pick(
        "このご依頼に使えるルールがありません。「ツール名 引数=値」の形なら呼び出せます。",
        "I have no rule for that request. Write TOOL NAME=VALUE, and I will make that call.",
    )


def _summary(exchange: Exchange, conversation: Conversation) -> str:
    agent = next((agent for agent in AGENTS if exchange.tool in agent.TOOLS), None)
    if exchange.report["outcome"] in outcomes.SUCCESSES:
        known = agent.describe(exchange, conversation) if agent else None
        return outcomes.success(exchange, conversation, known)
    known = agent.explain(str(exchange.report.get("error")), conversation) if agent else None
    return outcomes.setback(exchange, conversation, known)
