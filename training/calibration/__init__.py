"""The cases and the loss of training/calibrate.py."""
