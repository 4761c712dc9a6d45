"""The notebooks' exercises. Their expected answers are here, so that a cell does not show them."""
