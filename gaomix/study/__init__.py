"""What the notebooks share. It needs the ``notebooks`` extra; the separator does not use it."""
