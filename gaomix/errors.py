"""The errors that gaomix raises for input that it cannot use."""


class InputError(ValueError):
    """A file or argument cannot be used. The message names it and the cause, in one line."""


class TooLittleSpeechError(InputError):
    """There is not enough speech to train on. ``make figures`` then leaves that notebook out."""


class SetupError(InputError):
    """An option, a named speaker or the recognizer is unusable, for any recording of a batch."""
