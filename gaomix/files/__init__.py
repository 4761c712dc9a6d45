"""Work from files to files: what the commands do, as library functions."""
