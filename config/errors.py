"""The error that users see."""


class InputError(Exception):
    """Bad data or settings. The message names the cause and the fix; the command exits with status 2."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message  # Beam appends its stage's name to `args`
