# One image for the scheduler, the workers, the sweep and JupyterLab. Build it with `make image`.

# Any Debian-like image whose `python` is 3.11, the last version that scikit-learn-extra runs on.
ARG BASE_IMAGE=docker.io/library/python:3.11-slim-bookworm

FROM ${BASE_IMAGE} AS build
# Set to 1 to install from deploy/wheels alone (`make wheels` fills it).
ARG PIP_NO_INDEX=0
ENV PATH=/opt/venv/bin:$PATH \
    PIP_DISABLE_PIP_VERSION_CHECK=1 \
    PIP_FIND_LINKS=/src/wheels \
    PIP_NO_CACHE_DIR=1
WORKDIR /src
COPY deploy/wheels wheels
COPY deploy/constraints.txt .
RUN python -m venv /opt/venv && pip install --no-deps --requirement constraints.txt
COPY README.md pyproject.toml ./
COPY dgse dgse
RUN pip install --constraint constraints.txt ".[parquet,xlsx,notebook]" \
    && python -c "import dgse, sklearn_extra.cluster"

FROM ${BASE_IMAGE}
RUN useradd --uid 1000 --user-group --create-home --shell /bin/bash dgse
COPY --from=build /opt/venv /opt/venv
COPY notebooks /opt/dgse/notebooks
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
