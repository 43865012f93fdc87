"""The exceptions, which carry the messages that the nnc command would print."""


class Error(RuntimeError):
    """A model, a file or a call's data is wrong."""


class UsageError(Error, ValueError):
    """An option is wrong, or an array does not fit the model."""
