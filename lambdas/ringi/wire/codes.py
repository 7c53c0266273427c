"""The codes that programs branch on. A release may add to these lists, and never removes one.

Whatever makes a code takes one of these types, so mypy finds a misspelt one. Stored records and
response bodies hold a code as a plain `str`, because it may be a tool's own or a later release's.
"""

from typing import Literal, NewType

# A code that Ringi only passes on: a tool chose it, or it was read from a stored record.
RelayedCode = NewType("RelayedCode", str)

# Why a call did not succeed: the `error` of a call.
CallError = Literal[
    "amount_cap",
    "approval_expired",
    "circuit_open",
    "conflict",
    "definition_changed",
    "denied_by_rule",
    "entity_secret_missing",
    "function_unavailable",
    "invalid_answer",
    "invalid_arguments",
    "invalid_facts",
    "invalid_people",
    "invalid_result",
    "invalid_steps",
    "invalid_version",
    "knowledge_base_unavailable",
    "max_delegations",
    "max_steps",
    "max_tool_calls",
    "no_approver",
    "no_memory",
    "not_performed",
    "not_permitted",
    "not_the_users_words",
    "outcome_unknown",
    "partly_done",
    "paused",
    "plan_first",
    "preview_too_large",
    "procedure_failed",
    "rate_limited",
    "rejected",
    "remote_error",
    "restored",
    "result_too_large",
    "route_too_long",
    "run_ended",
    "schema_changed",
    "sent_back",
    "server_unavailable",
    "skipped",
    "stale",
    "timeout",
    "too_many_calls",
    "too_many_steps",
    "tool_failed",
    "tool_not_allowed",
    "tool_timeout",
    "write_withheld",
]

# Why a run stopped, failed or was cancelled: the `reason` of a run.
RunReason = Literal[
    "cancelled",
    "content_filtered",
    "context_window",
    "daily_spend_cap",
    "execution_lost",
    "execution_stopped",
    "guardrail",
    "guardrail_unavailable",
    "invalid_plan",
    "max_steps",
    "max_tokens",
    "max_tool_calls",
    "model_access_denied",
    "model_not_found",
    "model_refused_request",
    "model_throttled",
    "model_timeout",
    "model_unavailable",
    "model_unusable_reply",
    "not_started",
    "paused",
    "repeated_failure",
    "restored",
    "run_lost",
    "run_spend_cap",
    "step_failed",
    "timeout",
]

# Why a request was refused: the `code` of a problem. Each HTTP status has its own list.
BadRequestCode = Literal["malformed_json", "not_utf8"]
UnauthorizedCode = Literal["unauthorized"]
ForbiddenCode = Literal[
    "already_counted",
    "needed_later",
    "no_customer",
    "no_tenant",
    "no_user",
    "not_a_back_end",
    "not_a_policy_admin",
    "not_an_approver",
    "not_an_operator",
    "not_permitted",
    "not_the_requester",
    "own_appointment",
    "own_request",
]
NotFoundCode = Literal["not_found"]
ConflictCode = Literal[
    "acted_on",
    "already_corrected",
    "already_decided",
    "already_settled",
    "ambiguous_reference",
    "already_voted",
    "ambiguous_session",
    "contradicted",
    "erased",
    "expired",
    "may_still_land",
    "needs_no_operator",
    "no_undo",
    "not_done",
    "not_latest",
    "not_once_only",
    "not_settled",
    "paused",
    "policy_replaced",
    "policy_unchanged",
    "session_busy",
    "stale",
    "stale_digest",
    "stale_fence",
    "too_many_edits",
    "withdrawn",
]
InvalidCode = Literal[
    "attachment_too_large",
    "bad_input",
    "blank_result",
    "comment_required",
    "edit_changes_key",
    "idempotency_key_reused",
    "invalid_attachment",
    "invalid_attribute",
    "invalid_cursor",
    "invalid_edit",
    "invalid_period",
    "invalid_policy",
    "invalid_request",
    "invalid_result",
    "invalid_scope",
    "result_differs",
    "own_deputy",
    "sensitive_attribute",
    "too_large",
    "too_many_appointments",
    "too_many_attachments",
    "unknown_agent",
    "unknown_attribute",
    "unknown_tool",
    "unknown_toolbox",
    "unknown_user",
]
TooManyCode = Literal["busy", "rate_limited"]
InternalCode = Literal["internal_error"]
OutOfServiceCode = Literal["not_started", "partly_erased", "paused", "unavailable"]

PROBLEM_CODES = {
    400: BadRequestCode,
    401: UnauthorizedCode,
    403: ForbiddenCode,
    404: NotFoundCode,
    409: ConflictCode,
    422: InvalidCode,
    429: TooManyCode,
    500: InternalCode,
    503: OutOfServiceCode,
}


def call_error(code: CallError) -> str:
    """Has mypy check one of Ringi's own codes where any text would do, as in a `ToolError`."""
    return code
