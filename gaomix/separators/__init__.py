"""Separation methods behind one protocol, `base.Separator`. They see arrays, never files."""
