"""Why a call needs review, in both languages. Pure."""

from collections.abc import Sequence

from ringi.gate.approvals.record import Approval
from ringi.gate.calls.provenance import JAPANESE_NAMES
from ringi.gate.policy import OUTSIDE_CALLER
from ringi.wire.reasons import Reason
from ringi.wire.text import Text

# Ringi stores its own reasons in English only, as release 0.1.0 did. Their Japanese follows from
# their codes.
_JAPANESE = {
    "human_approval": "{tool} の実行には、必ず人の承認が必要です。",
    "untrusted_text": (
        "モデルは信頼できないテキスト（{sources}）を読んでおり、誘導された可能性があります。"
    ),
    "asserted_requester": (
        "依頼者の本人確認がされていません。承認者自身の依頼である可能性があります。"
    ),
    "again": "同じ対象に、この操作はすでに実行されています。",
    "redo": "この操作は一度実行された後、モデルまたは外部からの呼び出しで取り消されています。",
    "undo": "{tool} は操作を取り消します。ポリシーに指定がないため、人の承認が必要です。",
    "complex_plan": (
        "この計画は、実行の前に確認が必要です。計画を確認しても、個々の操作の承認にはなりません。"
    ),
    "plan_turned_down": "この依頼の前の計画は、却下されたか期限切れになりました。",
}
_FROM_OUTSIDE = "Ringi の外部からの呼び出しです。呼び出し元が何を読んだかは確認できません。"


def reasons_of(approval: Approval) -> list[Reason]:
    """`message_ja` stays None only for a rule that gives its reason in one language."""
    return [
        reason.but(message_ja=reason.message_ja or _in_japanese(reason, approval))
        for reason in approval.current.requirement.reasons
    ]


def names_of(sources: Sequence[str]) -> Text:
    """The sources of untrusted text as a list in a sentence. A tool keeps its own name."""
    japanese = JAPANESE_NAMES | {OUTSIDE_CALLER: "外部の呼び出し元"}
    return Text(en=", ".join(sources), ja="、".join(japanese.get(each, each) for each in sources))


def _in_japanese(reason: Reason, approval: Approval) -> str | None:
    sources = approval.untrusted_sources
    if reason.code == "untrusted_text" and OUTSIDE_CALLER in sources:
        return _FROM_OUTSIDE
    words = _JAPANESE.get(reason.code)
    named = names_of(sources).ja if sources else ""
    return words and words.format(tool=approval.call.tool, sources=named)
