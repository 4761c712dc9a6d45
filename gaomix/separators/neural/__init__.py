"""The speaker-independent separator: its two networks, counting and linking."""
