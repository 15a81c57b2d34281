"""Puts a table on a Dask cluster, whole or in shards. Imported only when a client is given."""
