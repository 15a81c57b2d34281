# The CPU image by default; the GPU image with --build-arg EXTRAS=cuda12 or cuda13. See docs/install.md.
# The GPU image needs no CUDA base: the extras bring the toolkit, and `docker run --gpus` brings the driver.
FROM python:3.13-slim

ARG EXTRAS=""

# Numba, CuPy and matplotlib all keep their caches under HOME.
ENV HOME=/cache \
    NUMBA_CACHE_DIR=/cache/numba \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    PATH=/opt/gpuboruta/bin:$PATH

# The Numba that cuML allows checks its cache against the exact times of the sources; layers keep whole seconds.
RUN --mount=type=bind,target=/source \
    python -m venv /opt/gpuboruta \
    && /opt/gpuboruta/bin/pip install --no-cache-dir "/source${EXTRAS:+[$EXTRAS]}" \
    && package=$(echo /opt/gpuboruta/lib/python*/site-packages/gpuboruta) \
    && find "$package" -name '*.py' -exec touch -d "@$(date +%s)" {} + \
    && python -m compileall -q "$package"

WORKDIR /data

# Compile the CPU kernels ahead. Numba files them by processor, and on another kind compiles them again. The cache
# is writable by all, since Numba reads only a cache that it could write and `--user` can name anyone.
RUN gpuboruta doctor \
    && gpuboruta demo --device cpu --out /tmp/report.html \
    && python -c "import gpuboruta as g; g.adaboost_importance(*g.make_demo(300)[:2], mfinal=2)" \
    && rm /tmp/report.html \
    && chmod -R a+rwX /cache /data

USER 1000:1000
ENTRYPOINT ["gpuboruta"]
CMD ["--help"]
