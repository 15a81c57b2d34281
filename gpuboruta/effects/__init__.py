"""Describes the selected columns: how each relates to the target. It runs on the host, after any method."""
