"""Refuse a test's request as the API would, and say why in the API's words."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ringi.core.errors import Invalid, Refused
from ringi.core.validation import describe

Class = TypeVar("Class", bound=type)
Body = TypeVar("Body", bound=BaseModel)


def request_body(model: type[Body], **fields: Any) -> Body:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise Invalid("invalid_request", f"{describe(error)}.") from None


def explains_refusals(cls: Class) -> Class:
    """Make a traceback show the `detail` of whatever a public method refuses.

    A refusal's own text is only its code, because a detail may quote a user, and Lambda logs the
    text of an exception that nothing catches.
    """
    for name, method in list(vars(cls).items()):
        if inspect.isfunction(method) and not name.startswith("_"):
            setattr(cls, name, _explaining(method))
    return cls


def _explaining(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def explained(*args: Any, **options: Any) -> Any:
        try:
            return method(*args, **options)
        except Refused as refusal:
            # One public method may call another.
            if refusal.detail not in getattr(refusal, "__notes__", ()):
                refusal.add_note(refusal.detail)
            raise

    return explained
