# The image of every pod. Build it with `make image`. The stage "slim" is the same without JupyterLab.

# Any Debian-like image whose `python` is 3.11, the last version that scikit-learn-extra runs on.
ARG BASE_IMAGE=docker.io/library/python:3.11-slim-bookworm

FROM ${BASE_IMAGE} AS slim
# LightGBM's wheel needs OpenMP.
RUN dpkg --status libgomp1 >/dev/null 2>&1 \
    || (apt-get update && apt-get install --yes --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*)
RUN useradd --uid 1000 --user-group --create-home --shell /bin/bash dgse
# Set to 1 to install from deploy/wheels alone (`make wheels` fills it).
ARG PIP_NO_INDEX=0

# The dependencies have a layer of their own, so a change to dgse pushes and pulls only megabytes.
COPY pyproject.toml deploy/constraints.txt /opt/dgse/source/
COPY deploy/image/install.py /opt/dgse/image/
RUN --mount=type=bind,source=deploy/wheels,target=/wheels \
    python -m venv /opt/venv && /opt/venv/bin/python /opt/dgse/image/install.py --extras s3 text xlsx

COPY deploy/image /opt/dgse/image
COPY README.md /opt/dgse/source/
COPY dgse /opt/dgse/source/dgse
RUN --mount=type=bind,source=deploy/wheels,target=/wheels \
    /opt/venv/bin/python /opt/dgse/image/install.py --dgse \
    && /opt/venv/bin/python -c "import lightgbm, s3fs, sklearn_extra.cluster" \
    && NUMBA_CACHE_DIR=/opt/dgse/kernels /opt/venv/bin/python -B /opt/dgse/image/compile_kernels.py
COPY deploy/image/shipped_kernels.py deploy/image/shipped_kernels.pth /opt/venv/lib/python3.11/site-packages/

# Caches go to /tmp, so the root filesystem can be read-only.
ENV PATH=/opt/venv/bin:$PATH \
    HOME=/home/dgse \
    JUPYTER_RUNTIME_DIR=/tmp/jupyter \
    MPLCONFIGDIR=/tmp/matplotlib \
    NUMBA_CACHE_DIR=/tmp/numba \
    PYTHONUNBUFFERED=1 \
    XDG_CACHE_HOME=/tmp/cache
# Numeric, so that Kubernetes can verify runAsNonRoot.
USER 1000:1000
WORKDIR /home/dgse
CMD ["dgse", "--help"]

FROM slim
ARG PIP_NO_INDEX=0
USER 0:0
# With no cache named, this Python leaves no copy of the kernels in /tmp, where it would belong to root.
RUN --mount=type=bind,source=deploy/wheels,target=/wheels \
    NUMBA_CACHE_DIR= python /opt/dgse/image/install.py --extras notebook
COPY notebooks /opt/dgse/notebooks
USER 1000:1000
