"""The methods that the notebooks compare with the two separators."""
