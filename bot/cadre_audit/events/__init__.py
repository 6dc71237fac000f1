"""Webhook payloads, turned into hints. Pure."""

from typing import TypeVar

from msgspec import ValidationError, convert

T = TypeVar("T")


def parse(payload: object, shape: type[T]) -> T:
    try:
        return convert(payload, shape)
    except UnicodeEncodeError:
        raise ValidationError("A key holds half of a surrogate pair") from None
