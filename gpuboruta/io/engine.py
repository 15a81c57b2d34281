"""DuckDB, which recognises delimiters and parses dates."""

from functools import cache
from typing import Any


@cache
def _database() -> Any:
    import duckdb

    # Extensions would be fetched over the network, and nothing here needs one.
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    return duckdb.connect(config={**offline, "threads": 1})


def connect() -> Any:
    """A connection of the caller's own, to use in a `with` block."""
    return _database().cursor()
