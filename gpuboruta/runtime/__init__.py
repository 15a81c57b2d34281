"""Devices, threads and memory. Knows nothing of what the jobs compute."""
