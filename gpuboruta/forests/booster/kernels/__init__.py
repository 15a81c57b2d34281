"""The booster's hot loops, each once for Numba and once for CUDA. `launch.py` runs either."""
