"""What became of a call, as a sentence for a person, in English and Japanese. Pure.

A result's own `message` is in English, and is often addressed to the model.
"""

from ringi.gate.calls.results import Result
from ringi.wire.calls import CallStatus
from ringi.wire.codes import CallError
from ringi.wire.text import Text

_BY_OUTCOME: dict[str, tuple[str, str]] = {
    "sent_back": ("It was sent back, and did not run.", "差し戻されたため、実行されていません。"),
    "accepted": (
        "Its service has accepted it, and has not finished it yet.",
        "連携先のサービスが受け付けました。完了を待っています。",
    ),
    "pending": ("It has not finished yet.", "まだ完了していません。"),
    "ok": ("It ran.", "実行されました。"),
    "created": ("It was done.", "実行されました。"),
    "replayed": (
        "It had already been done, and was not done again.",
        "すでに実行済みだったため、再実行はしていません。",
    ),
    "conflict": (
        "It did not run, because another request had already acted on the same thing.",
        "同じ対象への別の依頼が先に処理されたため、実行されていません。",
    ),
    "rejected": ("It was rejected, and did not run.", "却下されたため、実行されていません。"),
    "expired": (
        "Its approval expired, and it did not run.",
        "承認の期限が切れたため、実行されていません。",
    ),
    "in_doubt": (
        "It may or may not have happened. That is being checked, so do not repeat it.",
        "実行されたかどうかは不明で、確認中です。同じ依頼を繰り返さないでください。",
    ),
}
_LIMIT = ("A limit was reached, so it did not run.", "上限に達したため、実行されていません。")
# Only Ringi denies a call, so each of these codes is Ringi's own.
_DENIALS: dict[CallError, tuple[str, str]] = {
    "amount_cap": (
        "It is over today's limit, so it did not run.",
        "本日の上限を超えるため、実行されていません。",
    ),
    "circuit_open": (
        "Its service keeps failing, so it did not run.",
        "連携先のサービスで障害が続いているため、実行されていません。",
    ),
    "definition_changed": (
        "The tool or its policy changed while it waited, so it did not run.",
        "待機中にツールまたはポリシーが変更されたため、実行されていません。",
    ),
    "entity_secret_missing": (
        "The secret that protects personal details is missing, so it did not run.",
        "個人情報を保護するためのシークレットが見つからないため、実行されていません。",
    ),
    "max_delegations": _LIMIT,
    "max_steps": _LIMIT,
    "max_tool_calls": _LIMIT,
    "no_approver": (
        "Too few people could approve one of its stages, so it did not run.",
        "承認経路に承認者の足りない段階があるため、実行されていません。",
    ),
    "write_withheld": (
        "The request was only a trial, so it did not run.",
        "試行のためのリクエストだったため、実行されていません。",
    ),
    "no_memory": ("Nothing can be remembered here.", "ここでは内容を記憶できません。"),
    "not_permitted": (
        "The user may not use that agent.",
        "このエージェントの利用権限がありません。",
    ),
    "not_the_users_words": (
        "Only the user's own words can be remembered.",
        "記憶できるのは、利用者自身の言葉だけです。",
    ),
    "paused": (
        "An operator had paused it, so it did not run.",
        "オペレーターが一時停止していたため、実行されていません。",
    ),
    "plan_first": (
        "Specialists take work only through a plan.",
        "専門エージェントへの依頼には、計画が必要です。",
    ),
    "rate_limited": (
        "It was asked for too often, so it did not run.",
        "短時間に依頼が集中したため、実行されていません。",
    ),
    "restored": (
        "The records were restored from a backup, so it did not run.",
        "記録がバックアップから復元されたため、実行されていません。",
    ),
    "route_too_long": (
        "It would need too many stages of approval, so it did not run.",
        "必要な承認の段階が多すぎるため、実行されていません。",
    ),
    "run_ended": (
        "The request ended first, so it did not run.",
        "先にリクエストが終了したため、実行されていません。",
    ),
    "skipped": (
        "The steps that it needs gave no finding, so it was skipped.",
        "前提となるステップの結果が得られなかったため、省略されました。",
    ),
    "stale": (
        "What it acts on changed after it was checked, so it did not run.",
        "確認後に対象の状態が変わったため、実行されていません。",
    ),
    "timeout": _LIMIT,
    "too_many_calls": _LIMIT,
    "too_many_steps": _LIMIT,
    "tool_not_allowed": (
        "This agent may not use that tool.",
        "このエージェントは、そのツールを使えません。",
    ),
}
_UNREACHABLE = ("Its service could not be reached.", "連携先のサービスに接続できませんでした。")
# An error with any other code is the tool's own, and so is its message.
_ERRORS: dict[CallError, tuple[str, str]] = {
    "function_unavailable": _UNREACHABLE,
    "invalid_answer": ("The model's answer was not valid.", "モデルの回答が正しくありません。"),
    "invalid_arguments": ("Its arguments were not valid.", "引数が正しくありません。"),
    "invalid_facts": (
        "The tool's check did not give the facts that it declares.",
        "ツールのチェックが、宣言どおりのファクトを返しませんでした。",
    ),
    "invalid_people": (
        "The tool's check named its approvers wrongly.",
        "ツールのチェックが返した承認者の指定が正しくありません。",
    ),
    "invalid_result": ("The tool's result was not valid.", "ツールの結果が正しくありません。"),
    "invalid_steps": (
        "The procedure did not return a list of steps.",
        "手順がステップの一覧を返しませんでした。",
    ),
    "partly_done": (
        "It did not finish, and only some of its steps are done.",
        "最後まで実行できず、一部のステップだけが実行済みです。",
    ),
    "procedure_failed": (
        "It did not finish, and none of its steps remains in effect.",
        "最後まで実行できませんでした。実行されたまま残っているステップはありません。",
    ),
    "too_many_steps": _LIMIT,
    "invalid_version": (
        "The tool's check gave no valid version.",
        "ツールのチェックが有効なバージョンを返しませんでした。",
    ),
    "knowledge_base_unavailable": _UNREACHABLE,
    "not_performed": (
        "It is certain that it did not happen.",
        "実行されなかったことを確認しました。",
    ),
    "preview_too_large": ("Its preview was too large.", "プレビューが大きすぎます。"),
    "remote_error": (
        "Its service answered with an error.",
        "連携先のサービスがエラーを返しました。",
    ),
    "result_too_large": ("The tool's result was too large.", "ツールの結果が大きすぎます。"),
    "run_ended": (
        "The request ended while it was running, so its result is unknown.",
        "実行中にリクエストが終了したため、結果は不明です。",
    ),
    "schema_changed": (
        "The tool has changed since it was reviewed, so it did not run.",
        "レビュー後にツールが変更されたため、実行されていません。",
    ),
    "server_unavailable": _UNREACHABLE,
    "tool_failed": ("The tool failed.", "ツールでエラーが発生しました。"),
    "tool_timeout": ("The tool did not answer in time.", "ツールが時間内に応答しませんでした。"),
}
_BY_CODE = {
    (outcome, str(code)): words
    for outcome, table in (("denied", _DENIALS), ("error", _ERRORS))
    for code, words in table.items()
}
_DECIDED: tuple[CallStatus, ...] = ("rejected", "sent_back", "expired")
_HELD = (
    "It is approved, and waits for its service to recover.",
    "承認済みで、連携先のサービスの復旧を待っています。",
)
# For the statuses that say more than the call's result does.
_BY_STATUS: dict[CallStatus, tuple[str, str]] = {
    "waiting": ("It waits for approval.", "承認を待っています。"),
    "approved_waiting": (
        "It is approved, and waits for another call of the same request.",
        "承認済みです。同じ依頼に含まれる別の処理を待っています。",
    ),
    "queued": (
        "It waits for another call of the same request.",
        "同じ依頼に含まれる別の処理を待っています。",
    ),
    "held": _HELD,
    "halted": (
        "It waits for the outcome of one of its steps.",
        "ステップの結果が確定するのを待っています。",
    ),
    "being_undone": ("It was done, and is being undone.", "実行済みで、現在取り消し中です。"),
    "undone": ("It was done, and has since been undone.", "実行された後、取り消されました。"),
    "cancelled": (
        "The request was cancelled before this could finish.",
        "この処理が完了する前に、依頼が取り消されました。",
    ),
    **{status: _BY_OUTCOME[status] for status in _DECIDED},
}
_UNEXPLAINED = ("It did not succeed.", "正常に完了しませんでした。")
_MAY_HAVE_ACTED = (" It may have taken effect.", "実行された可能性があります。")


def is_a_denial(code: str | None) -> bool:
    """Whether Ringi denies calls with this code."""
    return code == "denied_by_rule" or code in _DENIALS


def _own_words(result: Result) -> Text | None:
    """Ringi's sentence for a result, or None if a rule or a tool wrote its message."""
    by_code = _BY_CODE.get((result.outcome, result.error or ""))
    if not (words := _HELD if result.is_held else by_code or _BY_OUTCOME.get(result.outcome)):
        return None
    en, ja = _MAY_HAVE_ACTED if result.uncertain else ("", "")
    return Text(en=words[0] + en, ja=words[1] + ja)


def sentence_of(result: Result) -> Text:
    own = None if result.message_ja else _own_words(result)
    if not own and result.message:
        return Text.of(result.message, result.message_ja)
    return own or Text.of(*_UNEXPLAINED)


def sentence_for(status: CallStatus | None, result: Result) -> Text:
    words = _BY_STATUS.get(status) if status else None
    return Text.of(*words) if words else sentence_of(result)


def message_in_japanese(result: Result) -> str | None:
    """None if it has no message, or if a rule or a tool wrote that in one language only."""
    if result.message_ja or not result.message:
        return result.message_ja
    own = _own_words(result)
    return own.ja if own else None
