PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

# Writes the stubs under the folder $(1).
protoc = $(BIN)/python -m grpc_tools.protoc -I protos \
	--plugin=$(BIN)/protoc-gen-mypy --plugin=$(BIN)/protoc-gen-mypy_grpc \
	--python_out=$(1) --grpc_python_out=$(1) --mypy_out=quiet:$(1) --mypy_grpc_out=quiet:$(1) \
	protos/matinee/v1/recommender.proto

.PHONY: demo test test-slow lint stubs check-stubs

demo: $(INSTALLED)
	$(BIN)/matinee demo

test: $(INSTALLED)
	$(BIN)/pytest -m "not slow"

test-slow: $(INSTALLED)
	$(BIN)/pytest -m slow

lint: $(INSTALLED) check-stubs
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

stubs: $(INSTALLED)
	$(call protoc,protos)

check-stubs: $(INSTALLED)
	@fresh=$$(mktemp -d) && trap 'rm -r "$$fresh"' EXIT && $(call protoc,"$$fresh") && \
	for stub in "$$fresh"/matinee/v1/*; do \
		cmp "$$stub" "protos/$${stub#"$$fresh"/}" || { echo "Run 'make stubs'." >&2; exit 1; }; \
	done

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or \
		sys.exit("Matinee needs Python 3.11 or newer. Try: make PYTHON=python3.11")'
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
	@$(BIN)/python -m venv $(PEERS)
	@$(PEERS)/bin/python -m pip install -r $< >&2
	@touch $@

# For example: make bench-speed ARGS="serving path/to/ml-1m", or ARGS=ratings, users, titles, events or catalog
.PHONY: bench-speed
bench-speed: $(INSTALLED) $(if $(filter serving,$(ARGS)),$(PEERS)/.installed)
	@$(BIN)/python -m benchmarks.speed $(or $(ARGS),--help)
