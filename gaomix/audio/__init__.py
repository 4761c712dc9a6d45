"""Audio files: reading, validation and atomic writing."""
