"""Find the columns of a table that relate to its target."""

__version__ = "0.1.0"
