PYTHON ?= python3
# For the stubs' generator and the quality benchmark's peers, which have no wheels for a later one.
OLD_PYTHON ?= python3.12
BIN := .venv/bin
INSTALLED := .venv/.installed

# Stubs refuse a protobuf older than their generator, so that is the oldest that the client supports.
GENERATOR := .venv/generator

# Writes the stubs under the folder $(1).
protoc = $(GENERATOR)/bin/python -m grpc_tools.protoc -I protos \
	--plugin=$(BIN)/protoc-gen-mypy --plugin=$(BIN)/protoc-gen-mypy_grpc \
	--python_out=$(1) --grpc_python_out=$(1) --mypy_out=quiet:$(1) --mypy_grpc_out=quiet:$(1) \
	protos/matinee/v1/recommender.proto

.PHONY: demo test test-slow lint stubs check-stubs

demo: $(INSTALLED)
	$(BIN)/matinee demo

test: $(INSTALLED)
	$(BIN)/pytest -m "not slow" -n 2 --dist worksteal

test-slow: $(INSTALLED)
	$(BIN)/pytest -m "slow and not alone" -n 2 --dist worksteal
	$(BIN)/pytest -m "slow and alone"

lint: $(INSTALLED) check-stubs
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

stubs: $(INSTALLED) $(GENERATOR)/.installed
	$(call protoc,protos)

check-stubs: $(INSTALLED) $(GENERATOR)/.installed
	@fresh=$$(mktemp -d) && trap 'rm -r "$$fresh"' EXIT && $(call protoc,"$$fresh") && \
	for stub in "$$fresh"/matinee/v1/*; do \
		cmp "$$stub" "protos/$${stub#"$$fresh"/}" || { echo "Run 'make stubs'." >&2; exit 1; }; \
	done

$(GENERATOR)/.installed: | $(BIN)/python
	$(OLD_PYTHON) -m venv $(GENERATOR)
	$(GENERATOR)/bin/python -m pip install --quiet grpcio-tools==1.62.3
	@touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 15) or \
		sys.exit("Matinee needs Python 3.15. Try: make PYTHON=python3.15")'
	@$(PYTHON) -c 'import platform, sys; release = platform.mac_ver()[0]; \
		not release or (platform.machine() == "arm64" and int(release.split(".")[0]) >= 14) or \
		sys.exit("On a Mac, Matinee needs Apple silicon and macOS 14 or newer, as torch does.")'
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev,s3]"
	@touch $@

PEERS := benchmarks/quality/.venv

# For example: make bench-quality DATA=path/to/ml-1m ARGS="--peers als ease --protocols next"
.PHONY: bench-quality
bench-quality: $(INSTALLED) $(PEERS)/.installed
	$(if $(DATA),,$(error Name the data: make bench-quality DATA=path/to/ml-1m))
	@$(BIN)/python -m benchmarks.quality "$(DATA)" $(ARGS)

$(PEERS)/.installed: benchmarks/requirements-quality.txt | $(BIN)/python
	@$(OLD_PYTHON) -m venv $(PEERS)
	@$(PEERS)/bin/python -m pip install -r $< >&2
	@touch $@

# It is served by Matinee's own Python, grpcio and NumPy. Building it takes a C++ compiler.
SPEED_PEER := .venv/peer

$(SPEED_PEER)/.installed: | $(BIN)/python
	@IMPLICIT_DISABLE_CUDA=1 $(BIN)/python -m pip install --no-deps --target $(SPEED_PEER) implicit==0.7.3 tqdm >&2
	@touch $@

# For example: make bench-speed ARGS="serving path/to/ml-1m", or ARGS=ratings, users, titles, events, catalog, search or "overload STORE"
.PHONY: bench-speed
bench-speed: $(INSTALLED) $(if $(filter serving,$(ARGS)),$(SPEED_PEER)/.installed)
	@$(BIN)/python -m benchmarks.speed $(or $(ARGS),--help)
