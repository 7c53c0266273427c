PYTHON ?= python3
BIN := .venv/bin
# Tests start many interpreters, each of which would compile every source again.
unexport PYTHONDONTWRITEBYTECODE
BACKENDS ?= .cache/backends/bin
# Under root, PostgreSQL runs as nobody, who may not be able to enter this folder.
POSTGRES := $(if $(filter 0,$(shell id -u)),/var/cache/ringi,$(CURDIR)/.cache)/postgres
INITDB ?= $(firstword $(shell command -v initdb) $(wildcard /usr/lib/postgresql/*/bin/initdb) $(POSTGRES)/bin/initdb)
# A test of a stack spends half of its time waiting, so it takes four workers to fill two cores.
# tests/conftest.py puts the longest groups of tests first.
POOL := $(BIN)/pytest -n 4 --dist loadgroup --no-loadscope-reorder --max-worker-restart 0 --ignore tests/campaign --ignore tests/mcp_servers --ignore tests/mcp_conformance --ignore tests/frameworks
PYTEST := $(POOL) --ignore tests/backends --ignore tests/install --ignore tests/upgrade
PYTHON_3_14 ?= .cache/python3.14/bin/python
MCP_SERVERS := .cache/mcp-servers
REAL_MODEL := .cache/real-model
OLLAMA ?= $(REAL_MODEL)/ollama/bin/ollama
FRAMEWORKS := strands langchain pydantic_ai openai_agents
LOCKS := infra/ringi_cdk/locks
COMPILE := $(BIN)/uv pip compile pyproject.toml --universal --python-version 3.11 --quiet --no-header --no-annotate

.PHONY: demo quick test-quick test test-stacks programs test-slow test-backends test-mcp-servers test-conformance test-frameworks test-install test-upgrade test-lambda-python campaign explore simulate real-model dojo retail bench lint docs reference lock clean

demo: .venv/.cli
	@$(BIN)/ringi demo

quick: lint test-quick

# Every test that needs no stack. tests/harness/quick.py works out which those are.
test-quick: .venv/.dev
	$(BIN)/pytest -n 2 --dist worksteal -m quick

test: quick
	$(PYTEST) -m "not quick and not slow"

# The campaign runs alone: on busy cores, functions time out before they reach their faults.
test-slow: .venv/.dev
	$(PYTEST) -m slow
	$(BIN)/pytest tests/campaign

# What test, test-slow, test-backends, test-install and test-upgrade run beyond the quick tests.
# One pool of workers takes them all, so that no core waits for the end of one target.
test-stacks: .venv/.dev programs
	RINGI_BACKENDS=$(BACKENDS) RINGI_INITDB=$(INITDB) $(POOL) -m "not quick"
	$(BIN)/pytest tests/campaign

programs: $(BACKENDS)/kube-apiserver $(INITDB)

# BACKENDS may name any folder with etcd, kube-apiserver, kube-controller-manager, prometheus and otel-tui.
# INITDB may name the initdb of any PostgreSQL.
test-backends: .venv/.dev programs
	RINGI_BACKENDS=$(BACKENDS) RINGI_INITDB=$(INITDB) $(BIN)/pytest -n 2 --dist loadfile tests/backends

# Pins and calls every tool of real MCP servers, at the versions in tests/mcp_servers.
test-mcp-servers: .venv/.dev $(MCP_SERVERS)/.installed
	RINGI_MCP_SERVERS=$(MCP_SERVERS) $(BIN)/pytest tests/mcp_servers

# The official MCP conformance suite, against a toolbox on the emulator.
test-conformance: .venv/.dev .cache/conformance/.installed
	$(BIN)/pytest tests/mcp_conformance

# The programs in examples, each in its own framework's environment, against one stack.
test-frameworks: .venv/.dev $(FRAMEWORKS:%=.cache/frameworks/%/.installed)
	RINGI_FRAMEWORKS=.cache/frameworks $(BIN)/pytest tests/frameworks

# Installs the wheel, and the last commit by its git URL, into clean environments.
test-install: .venv/.dev
	$(BIN)/pytest -n 2 tests/install

# Deploys each earlier release from git on the emulator, updates it to the working tree, and goes back.
test-upgrade: .venv/.dev
	$(BIN)/pytest tests/upgrade

# The functions' own code on Lambda's version of Python. PYTHON_3_14 may name any such interpreter.
test-lambda-python: $(BIN)/uv $(PYTHON_3_14)
	$(BIN)/uv venv --quiet --allow-existing --python $(PYTHON_3_14) .cache/venv3.14
	$(BIN)/uv pip install --quiet --python .cache/venv3.14 -r requirements.txt -r requirements-dev.txt
	.cache/venv3.14/bin/pytest -n 2 --dist loadgroup tests/rules tests/kit/test_sandbox.py tests/support tests/release/test_stored.py tests/console/test_safety.py tests/deploy/test_bytecode.py

campaign: .venv/.dev
	$(BIN)/python -m benchmarks.campaign $(ARGS)

explore: .venv/.dev
	@$(BIN)/python -m tests.explore $(ARGS)

simulate: .venv/.dev
	$(BIN)/python -m tests.simulation $(ARGS)

# A server of your own, at --openai-url, needs neither the converter nor Ollama.
real-model: .venv/.dev $(if $(findstring --openai-url,$(ARGS)),,$(REAL_MODEL)/venv/.installed $(OLLAMA))
	@$(BIN)/python -m benchmarks.real_model --ollama $(abspath $(OLLAMA)) $(ARGS)

dojo: .cache/dojo/.installed
	@.cache/dojo/bin/python -m benchmarks.dojo $(ARGS)

retail: .venv/.cli
	@test -n "$(DATA)" || { echo "Name the tasks' folder: make retail DATA=DIR"; exit 2; }
	@$(BIN)/python -m benchmarks.retail "$(DATA)"

bench: .venv/.dev
	for name in cedar console contention demo delegation gateway inbox knowledge large_results load logs peers procedures round_trips scale sessions slack waiting what_if; do $(BIN)/python -m benchmarks.$$name || missed=1; done; test -z "$$missed"

# Builds the manual in .cache/site, and fails on a broken link or anchor.
docs: .venv/.dev
	$(BIN)/mkdocs build --strict

# Writes docs/reference from the code.
reference: .venv/.dev
	$(BIN)/python -m manual.reference

lint: .venv/.dev docs
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins what pyproject.toml asks for, keeping the versions that are already pinned.
lock: $(BIN)/uv
	$(COMPILE) --extra dev -o requirements-dev.txt
	$(COMPILE) --extra cli -c requirements-dev.txt -o requirements.txt
	echo "-e ." >> requirements.txt
	$(COMPILE) -c requirements-dev.txt -o $(LOCKS)/core.txt
	for extra in cedar mcp otlp slack web; do $(COMPILE) --extra $$extra -c requirements-dev.txt | grep -vxFf $(LOCKS)/core.txt > $(LOCKS)/$$extra.txt; done
	$(COMPILE) --extra front -c requirements-dev.txt -o $(LOCKS)/front.txt
	$(subst pyproject.toml,tests/mcp_servers/requirements.in,$(COMPILE)) -o tests/mcp_servers/requirements.txt
	$(subst pyproject.toml,benchmarks/dojo/requirements.in,$(COMPILE)) -c requirements-dev.txt -o benchmarks/dojo/requirements.txt
	$(subst pyproject.toml,benchmarks/real_model/requirements.in,$(COMPILE)) -o benchmarks/real_model/requirements.txt
	for each in $(FRAMEWORKS:%=examples/requirements/%); do $(subst pyproject.toml,$$each.in,$(COMPILE)) -o $$each.txt; done

clean:
	rm -rf .venv .cache cdk.out

.cache/backends/bin/kube-apiserver:
	@command -v micromamba >/dev/null || { echo "Install micromamba, or set BACKENDS."; exit 1; }
	micromamba create --yes --quiet --prefix $(CURDIR)/.cache/backends --override-channels -c conda-forge kubernetes-server etcd prometheus otel-tui

$(POSTGRES)/bin/initdb:
	@command -v micromamba >/dev/null || { echo "Install micromamba, or set INITDB."; exit 1; }
	micromamba create --yes --quiet --prefix $(POSTGRES) --override-channels -c conda-forge postgresql

# The Python servers need another major version of the MCP SDK, so they get their own environment.
$(MCP_SERVERS)/.installed: $(addprefix tests/mcp_servers/,package.json package-lock.json requirements.txt) | .venv/.cli
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(MCP_SERVERS)/venv
	$(BIN)/uv pip install --quiet --python $(MCP_SERVERS)/venv -r tests/mcp_servers/requirements.txt
	cp tests/mcp_servers/package*.json $(MCP_SERVERS)
	$(BIN)/npm ci --prefix $(MCP_SERVERS) --ignore-scripts --no-audit --no-fund --loglevel error
	@touch $@

# The frameworks need different versions of the MCP SDK, so each gets its own environment.
.cache/frameworks/%/.installed: examples/requirements/%.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(@D)
	$(BIN)/uv pip sync --quiet --python $(@D) $<
	@touch $@

.cache/dojo/.installed: benchmarks/dojo/requirements.txt requirements.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) $(addprefix -r ,$^)
	@touch $@

$(REAL_MODEL)/venv/.installed: benchmarks/real_model/requirements.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(@D)
	$(BIN)/uv pip sync --quiet --python $(@D) $<
	@touch $@

# conda-forge's llama.cpp is built without AVX, and writes many times more slowly than its Ollama.
$(REAL_MODEL)/ollama/bin/ollama:
	@command -v micromamba >/dev/null || { echo "Install micromamba, or set OLLAMA."; exit 1; }
	micromamba create --yes --quiet --prefix $(CURDIR)/$(REAL_MODEL)/ollama --override-channels -c conda-forge 'ollama=0.24=cpu*'

.cache/conformance/.installed: $(addprefix tests/mcp_conformance/,package.json package-lock.json) | .venv/.cli
	mkdir -p $(@D)
	cp $^ $(@D)
	$(BIN)/npm ci --prefix $(@D) --ignore-scripts --no-audit --no-fund --loglevel error
	@touch $@

.cache/python3.14/bin/python:
	@command -v micromamba >/dev/null || { echo "Install micromamba, or set PYTHON_3_14."; exit 1; }
	micromamba create --yes --quiet --prefix $(CURDIR)/.cache/python3.14 --override-channels -c conda-forge python=3.14

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Ringi needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check "$$(grep '^uv==' requirements.txt)"

.venv/.cli: requirements.txt pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -r requirements.txt
	@touch $@

.venv/.dev: requirements-dev.txt .venv/.cli
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -r requirements-dev.txt
	@touch $@
