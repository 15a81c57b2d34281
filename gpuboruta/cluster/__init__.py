"""Runs a forest's jobs on a Dask cluster. Imported only when a client is given."""
