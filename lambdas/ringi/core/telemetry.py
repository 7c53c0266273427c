"""Logs and metrics, joined by run id. They hold ids, codes and numbers, and never text."""

import os
import traceback
from collections.abc import Callable, Mapping
from typing import Any, Literal

from aws_lambda_powertools import Logger
from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit
from botocore.exceptions import ClientError

from ringi.core.settings import NAME_VARIABLE

NAMESPACE = "Ringi"
DIMENSION = "deployment"

Metric = Literal[
    "RunsStarted",
    "RunsSucceeded",
    "RunsStopped",
    "RunsFailed",
    "RunsCancelled",
    "Tokens",
    "SpendUsd",
    "ModelMilliseconds",
    "ToolMilliseconds",
    "EffectsDone",
    "EffectsReplayed",
    "EffectConflicts",
    "LimitsReached",
    "BreakersOpened",
    "EventsSealed",
    "SealFailures",
    "AuditItemsChanged",
    "NotificationFailures",
    "SpanExportFailures",
    "EffectsInDoubt",
    "OldestDoubtSeconds",
    "ApprovalsPending",
    "OldestApprovalSeconds",
    "OpenBreakers",
    "UnsealedRuns",
]

logger = Logger(service="ringi")
# Each is handed every exception that is logged, whole. Only the test kit adds one.
error_listeners: list[Callable[[BaseException], object]] = []


def measure(message: str, values: Mapping[Metric, float], **fields: Any) -> None:
    """One log line, from which CloudWatch also takes the metrics. It costs no request."""
    if values:
        metrics = EphemeralMetrics(namespace=NAMESPACE)
        metrics.add_dimension(DIMENSION, os.environ.get(NAME_VARIABLE, "ringi"))
        for name, value in values.items():
            metrics.add_metric(name, _unit(name), value)
        fields |= metrics.serialize_metric_set()
    logger.info(message, extra=fields, stacklevel=3)


def _unit(name: Metric) -> MetricUnit:
    units = (MetricUnit.Milliseconds, MetricUnit.Seconds)
    return next((unit for unit in units if name.endswith(unit.value)), MetricUnit.NoUnit)


def error_name(error: BaseException) -> str:
    if isinstance(error, ClientError):
        return str(error.response.get("Error", {}).get("Code", "ClientError"))
    return type(error).__name__


def log_error(what: str, error: BaseException, **ids: str) -> None:
    """Log only an error's type and stack frames. Its message may quote a prompt or an argument."""
    for listener in error_listeners:
        listener(error)
    frames = traceback.extract_tb(error.__traceback__)
    logger.error(
        what,
        error=error_name(error),
        operation=error.operation_name if isinstance(error, ClientError) else None,
        frames=[f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames],
        extra=ids,
    )
