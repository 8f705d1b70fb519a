# Targets for the image and the Helm chart, described in docs/kubernetes.md.

# docker (with BuildKit), podman or buildah. Buildah needs a policy.json, and conda-forge's also netavark.
ENGINE ?= docker
IMAGE ?= dgse:$(shell sed -n 's/^appVersion: "\(.*\)"/\1/p' deploy/helm/dgse/Chart.yaml)$(if $(SLIM),-slim)
# A Debian-like image whose `python` is 3.11, in place of python:3.11-slim-bookworm.
BASE_IMAGE ?=
# Set it to install only from deploy/wheels. The base must then hold libgomp1.
OFFLINE ?=
# More flags for the engine. In a container that may not raise its limits, Buildah needs
# --ulimit nofile=4096:4096 --ulimit nproc=4096:4096 in both.
BUILD_FLAGS ?=
RUN_FLAGS ?=

DEMO = sh -c 'id && dgse sweep --out /tmp/results && ls -l /tmp/results'

.PHONY: image image-demo wheels constraints test-chart

image: ## Build the container image, or with SLIM=1 the same without JupyterLab
	$(ENGINE) build --platform linux/amd64 --file deploy/Dockerfile --tag $(IMAGE) \
		$(if $(SLIM),--target slim) $(if $(filter buildah,$(ENGINE)),--layers) \
		$(if $(BASE_IMAGE),--build-arg BASE_IMAGE=$(BASE_IMAGE)) \
		$(if $(OFFLINE),--build-arg PIP_NO_INDEX=1) $(BUILD_FLAGS) .

image-demo: ## Run the demo sweep in the image, as its non-root user
ifeq ($(ENGINE),buildah)
	container=$$(buildah from --pull=never $(RUN_FLAGS) $(IMAGE)) && trap 'buildah rm $$container' EXIT && \
		buildah run $$container -- $(DEMO)
else
	$(ENGINE) run --rm --init --read-only --tmpfs /tmp --network none $(RUN_FLAGS) $(IMAGE) $(DEMO)
endif

wheels: install ## Fetch the image's packages for `make image OFFLINE=1` (on x86-64 Linux, Python 3.11)
	$(VENV)/bin/python -m pip wheel --wheel-dir deploy/wheels --requirement deploy/constraints.txt hatchling

constraints: ## Pin the image's packages to their newest versions (needs uv)
	uv pip compile pyproject.toml --extra s3 --extra text --extra xlsx --extra notebook --upgrade --quiet \
		--python-version 3.11 --python-platform x86_64-manylinux_2_36 --no-annotate \
		--custom-compile-command 'make constraints' --output-file deploy/constraints.txt

test-chart: install ## Test the Helm chart against a real API server (Linux, as root; needs micromamba)
	PYTHON=$(VENV)/bin/python bash .ci/deploy
