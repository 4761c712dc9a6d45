"""The PyTorch definitions of the two networks, their training and their export."""
