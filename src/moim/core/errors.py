"""The error that a user can cure."""


class MoimError(ValueError):
    """A mistake in the input or the options. The message is one line that names the cause and the cure."""


def explained(error: Exception) -> str:
    """A mistake, a full disk or a lack of memory as one line with its cure."""
    if isinstance(error, MemoryError):
        return "The data is too large for this machine's memory. Give it as a folder of Parquet files."
    return f"{error}. Check the path and its permissions." if isinstance(error, OSError) else str(error)
