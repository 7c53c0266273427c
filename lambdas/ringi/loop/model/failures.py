"""Class a failed model call: whether to try again, what it may have cost, and what to fix."""

import re
from dataclasses import dataclass, replace

from botocore.exceptions import (
    BotoCoreError,
    ClientError,
    ConnectTimeoutError,
    EndpointConnectionError,
    EventStreamError,
    HTTPClientError,
    IncompleteReadError,
)
from botocore.exceptions import ConnectionError as BotoConnectionError

from ringi.core.spans import Boundary, SpanStatus
from ringi.core.telemetry import error_name, log_error, logger
from ringi.wire.codes import RunReason

MAX_ATTEMPTS = 4
# A throttled attempt does not count towards MAX_ATTEMPTS. The quick retries get past a burst.
# Bedrock's quotas are per minute, so the slow ones last longer than that.
QUICK_THROTTLE_RETRIES = 2
SLOW_THROTTLE_RETRIES = 5
SLOW_THROTTLE_SECONDS = 15
MAX_DETAIL_LENGTH = 300
_QUOTING = " Bedrock said: "


@dataclass(frozen=True)
class ModelFailure:
    reason: RunReason
    detail: str
    attempts: int = MAX_ATTEMPTS
    # Bedrock turned the request away before the model ran.
    free: bool = False
    # None when the fault is Ringi's own.
    boundary: Boundary | None = "model"
    status: SpanStatus = "error"


UNAVAILABLE = ModelFailure("model_unavailable", "Bedrock did not answer. Try again later.")
UNUSABLE_REPLY = ModelFailure(
    "model_unusable_reply", "The model's reply was empty or malformed.", attempts=2
)
TOO_LONG = ModelFailure(
    "context_window", "The request is too long for the model.", attempts=1, free=True
)
_TIMED_OUT = ModelFailure("model_timeout", "The model did not answer in time.", status="timeout")
THROTTLED = ModelFailure(
    "model_throttled",
    "Bedrock kept throttling {target}. Try again later, or raise its quota in Service Quotas.",
    attempts=1 + QUICK_THROTTLE_RETRIES + SLOW_THROTTLE_RETRIES,
    free=True,
)
_OUT_OF_QUOTA = replace(
    THROTTLED,
    detail="This account has used up a quota of {target}, which a short wait does not restore. "
    "Raise it in Service Quotas, or set fallback_model_id.",
    attempts=1,
)
REFUSED = ModelFailure(
    "model_refused_request", "Bedrock refused the request to {target}.", attempts=1, free=True
)
# The next two are faults on Ringi's side, and must never read as the model's.
NOT_SENT = ModelFailure(
    "step_failed",
    "Ringi could not send its request to {target} ({error}). Search the logs for the run's id.",
    attempts=2,
    free=True,
    boundary=None,
)
STEP_KEPT_FAILING = ModelFailure(
    "step_failed",
    "Ringi's own step kept failing, and used up its attempts. Search the logs for the run's id.",
    boundary=None,
)
# AWS turns these away before Bedrock sees them: the function's credentials or clock are at fault.
_NOT_SIGNED = (
    "expiredtokenexception",
    "incompletesignatureexception",
    "invalidsignatureexception",
    "unrecognizedclientexception",
)
# Every other error of botocore's arises in the function, such as a request of the wrong shape.
_ON_THE_WIRE = (BotoConnectionError, HTTPClientError, IncompleteReadError)
_BY_NAME = {
    "throttlingexception": THROTTLED,
    "servicequotaexceededexception": _OUT_OF_QUOTA,
    "modelnotreadyexception": replace(UNAVAILABLE, free=True),
    "modeltimeoutexception": _TIMED_OUT,
    "readtimeouterror": _TIMED_OUT,
    "timeouterror": _TIMED_OUT,
    "modelerrorexception": UNUSABLE_REPLY,
    "accessdeniedexception": ModelFailure(
        "model_access_denied",
        "This account may not use {target}. Enable access to it in Bedrock in this region "
        "(Claude also needs a Marketplace subscription), or deploy with another one.",
        attempts=1,
        free=True,
        boundary="permission",
    ),
    "resourcenotfoundexception": ModelFailure(
        "model_not_found",
        "Bedrock has no {target} for this account in this region. Deploy with another one.",
        attempts=1,
        free=True,
    ),
    "validationexception": REFUSED,
}
_FROM_THE_MODEL = ("modelerrorexception", "modelstreamerrorexception")
# Bedrock has no error of its own for this, only a wording for each family.
_SAYS_TOO_LONG = re.compile(
    r"too long|too many (input tokens|total text bytes)|context[ _](length|limit|window|size)"
    r"|(input|prompt) (tokens?|length)\b[^.]{0,40}\bexceed|maximum (input|prompt) length"
    r"|reduce the length of the (input|prompt|messages)",
    re.I,
)
# A daily quota has the same error as the quota of a minute.
_SAYS_DAILY = re.compile(r"per day|daily", re.I)
# In a stream, Nova's malformed call has the name of any other broken stream.
_SAYS_MALFORMED = re.compile(r"invalid sequence as part of ToolUse", re.I)
# It comes as throttling, though no wait cures it.
_SAYS_TOO_LARGE_TO_SCREEN = re.compile(r"text units\) exceeds the maximum", re.I)


def classify(error: Exception, target: str) -> ModelFailure:
    if isinstance(error, ConnectTimeoutError | EndpointConnectionError):
        return replace(UNAVAILABLE, free=True)
    name = error_name(error)
    is_local = isinstance(error, BotoCoreError) and not isinstance(error, _ON_THE_WIRE)
    if is_local or name.lower() in _NOT_SIGNED:
        log_error("A request to Bedrock could not be sent", error)
        return replace(NOT_SENT, detail=NOT_SENT.detail.format(target=target, error=name))
    failure = _BY_NAME.get(name.lower(), UNAVAILABLE)
    said = _said(error)
    if (failure is REFUSED or name.lower() in _FROM_THE_MODEL) and _SAYS_TOO_LONG.search(said):
        failure = TOO_LONG
    elif failure is THROTTLED and _SAYS_DAILY.search(said):
        failure = _OUT_OF_QUOTA
    elif failure is UNAVAILABLE and _SAYS_MALFORMED.search(said):
        failure = UNUSABLE_REPLY
    detail = failure.detail.format(target=target)
    if failure is _OUT_OF_QUOTA:
        # With a fallback model the run goes on, and only this line tells the operator.
        logger.error("A Bedrock quota is used up", target=target, said=said[:MAX_DETAIL_LENGTH])
    if said and (failure.attempts == 1 or failure is THROTTLED):
        detail = f"{detail}{_QUOTING}{said[:MAX_DETAIL_LENGTH]}"
    began = isinstance(error, EventStreamError)
    return replace(failure, detail=detail, free=failure.free and not began)


def classify_screening(error: Exception, guardrail_id: str | None) -> ModelFailure:
    """Under a reason of its own, since neither another model nor a shorter history would help."""
    failure, said = classify(error, f"guardrail {guardrail_id}"), _said(error)
    if failure.reason == NOT_SENT.reason:
        return failure
    detail = f"The guardrail {guardrail_id} could not screen the text ({error_name(error)})."
    # A guardrail's quotas are per second, so it gets no slow retries.
    attempts = min(failure.attempts, MAX_ATTEMPTS)
    return replace(
        failure,
        reason="guardrail_unavailable",
        detail=f"{detail}{_QUOTING}{said[:MAX_DETAIL_LENGTH]}" if said else detail,
        attempts=1 if _SAYS_TOO_LARGE_TO_SCREEN.search(said) else attempts,
    )


def in_own_words(detail: str) -> str:
    """A failure's detail without Bedrock's words, which can name the account's roles."""
    return detail.partition(_QUOTING)[0]


def _said(error: Exception) -> str:
    return str(error.response["Error"].get("Message", "")) if isinstance(error, ClientError) else ""
