"""What a client of the gate has found out about where a call's values came from."""

from ringi.wire.origins import Origin
from ringi.wire.text import Text
from ringi.wire.values import Value

# The sources of text that are not tools. A tool's name has no space, so the two cannot be confused.
ATTACHMENT = "an attachment"
SERVICE_MESSAGE = "a service's message"
CLIENT_HISTORY = "the chat client's history"
APPLICATION = "the application's data"
MEMORY = "the agent's memory"
EARLIER_TURN = "an earlier turn"
APPROVER = "an approver's words"
FINDINGS = "another agent's findings"

JAPANESE_NAMES = {
    ATTACHMENT: "添付ファイル",
    SERVICE_MESSAGE: "サービスからのメッセージ",
    CLIENT_HISTORY: "チャットクライアントの履歴",
    APPLICATION: "アプリケーションのデータ",
    MEMORY: "エージェントの記憶",
    EARLIER_TURN: "以前のやり取り",
    APPROVER: "承認者の入力",
    FINDINGS: "他のエージェントの報告",
}
_PLACES = {
    "user": ("was typed by the requester.", "依頼者が入力したものです。"),
    "trusted": ("comes from {source}, which is trusted.", "信頼できる {source}にあります。"),
    "default": ("is the tool's default.", "ツールの既定値です。"),
    "untrusted": (
        "first appeared in {source}, which outsiders can write. The requester did not type it.",
        "外部の人が書き込める {source}に由来します。依頼者は入力していません。",
    ),
    "free_text": (
        "appears only inside the free text of {source}. The requester did not type it.",
        "{source}の文章の中にだけあります。依頼者は入力していません。",
    ),
    "other": (
        "comes from {source}. The requester did not type it.",
        "{source}に由来します。依頼者は入力していません。",
    ),
    "nowhere": (
        "was written by the model. Ringi did not find it whole in any earlier text.",
        "モデルが書いたものです。それまでのテキストには見つかりません。",
    ),
    "untraced": ("has too many parts to trace.", "項目が多すぎるため、出所を確認できません。"),
}
# Ringi does not search attachments, so a value that it found nowhere may be from one.
_MAY_BE_ATTACHED = (
    "may come from an attachment, which outsiders can write. Ringi found it in no other text.",
    "外部の人が書き込める添付ファイルに由来する可能性があります。ほかのテキストには見つかりません。",
)
_SUBJECTS = {
    None: ("This value", "この値は"),
    "amount": ("An amount in it", "この中の数値は"),
    "date": ("A date in it", "この中の日付は"),
    "address": ("A link, address or account in it", "この中のリンク、アドレスまたは番号は"),
}


class Provenance(Value):
    """It holds names only, and none of the values."""

    origins: tuple[Origin, ...] = ()
    # All that decides what the call does came from the user or a trusted result.
    vouched_for: bool = False
    # A target that appears only in the free text of something that nobody declared untrusted.
    target_from_text: Origin | None = None


def sentence_about(
    origin: Origin, subject: tuple[str, str] | None = None, *, has_attachments: bool = False
) -> Text:
    source = origin.source or ""
    en, ja = (
        (source, JAPANESE_NAMES[source])
        if source in JAPANESE_NAMES
        else (f"what {source} returned", f"{source} の結果")
    )
    start, end = subject or _SUBJECTS[origin.part], _PLACES[origin.place]
    if has_attachments and origin.place == "nowhere":
        end = _MAY_BE_ATTACHED
    return Text(
        en=f"{start[0]} {end[0].format(source=en)}", ja=f"{start[1]}、{end[1].format(source=ja)}"
    )
