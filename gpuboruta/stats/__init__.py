"""Shadows, nulls, p-values and corrections. Knows no files and no forests."""
