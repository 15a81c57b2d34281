"""A small gradient booster on the packed table, in integers, with one answer on the CPU and the GPU."""
