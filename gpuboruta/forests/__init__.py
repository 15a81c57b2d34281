"""Columns and a target in, one importance per column out. Knows no hits, p-values or names."""
