"""The error that a user can cure."""


class MoimError(ValueError):
    """A mistake in the input or the options. The message is one line that names the cause and the cure."""
