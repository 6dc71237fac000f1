"""Why something could not be audited. Each message is one line for a person, with no secret."""


class AuditError(Exception):
    """No verdict was reached."""


class ConfigError(AuditError):
    """A setting or the config file is wrong."""


class Gone(AuditError):
    """The place answered, and has no such item: deleted, transferred, or a pull request."""


class Refused(AuditError):
    """The tracker turned the request down, and would do so again."""


class Unavailable(AuditError):
    """A passing fault. A write that ends this way may still have been stored."""


class Changed(AuditError):
    """The item changed since it was read, so the write was not made."""


class RateLimited(AuditError):
    """Nothing was done, and nothing will be for `seconds`."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds
