"""Notebook 14: separate a recording, review its turns and correct them, in JupyterLab."""
