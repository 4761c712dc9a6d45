"""Turn separated speech into words, and words into transcripts."""

DEFAULT_RECOGNIZER = "openai/whisper-small"
