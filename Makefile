# Each target installs the system packages that it lacks, and makes its environment under .venv/.

# The interpreter that the environments are made from.
export PYTHON ?= python3
export PYTHONPATH := $(CURDIR)/python
# The environments are installed with no bytecode, and every process would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE
# ON compiles files together, which suits a first build. With OFF, an edit rebuilds less.
export UNITY ?= ON
# How many clang-tidy, pytest or libFuzzer processes run at once.
JOBS ?= 2
# Arguments for pytest and for bench/run.py.
PYTEST_ARGS ?=
BENCH_ARGS ?=
# How long `make fuzz` gives each target, and which ones: by default all.
FUZZ_SECONDS ?= 30
FUZZ_TARGETS ?=
# How long `make soak` runs, and its other arguments.
SOAK_SECONDS ?= 300
SOAK_ARGS ?=
# With TORCH=0 the benchmark does not install PyTorch, which takes several GB.
TORCH ?= 1
# With PEERS=0 it neither installs nor runs Grain, SPDL, MLX-data and DALI.
PEERS ?= 1

BUILD_PACKAGES := g++ cmake ninja-build ccache python3-venv python3-dev \
  libhwy-dev libfmt-dev libisal-dev libxxhash-dev librandom123-dev \
  libjpeg-dev libspng-dev libdeflate-dev libwebp-dev libgif-dev libprotozero-dev libfast-float-dev \
  libzstd-dev libre2-dev libicu-dev libfarmhash-dev libsimdjson-dev
TEST_PACKAGES := libgtest-dev libgmock-dev
# These check that stopping meets a deadline, so they run alone.
DEADLINE_TESTS := tests/python/test_stopping.py
CXX_FILES = $(shell find include src python/bindings tests examples bench \
  -name build -prune -o \( -name '*.cc' -o -name '*.h' \) -print | sort)

.PHONY: help demo test test-integrations lint sanitize fuzz soak wheel check-install \
  bench format names clean toolchain test-toolchain packaging-tools extension configure formatters
.PHONY: sanitizer-tools sanitized-builds
.NOTPARALLEL:

help:
	@echo "make demo           train a small CNN on Fashion-MNIST"
	@echo "make test           run the C++ and Python tests (PYTEST_ARGS=..., UNITY=OFF)"
	@echo "make test-integrations  install the frameworks, and run their tests and the examples"
	@echo "make lint           check formatting, types, layers and clang-tidy (JOBS=2)"
	@echo "make sanitize       run the C++ tests under the sanitizers"
	@echo "make fuzz           run libFuzzer on each parser (FUZZ_SECONDS=30, FUZZ_TARGETS=...)"
	@echo "make soak           stop, resume and damage random pipelines (SOAK_SECONDS=300, SOAK_ARGS=--help)"
	@echo "make bench          compare with other loaders (BENCH_ARGS=--help, TORCH=0, PEERS=0)"
	@echo "make wheel          write a self-contained wheel and an sdist to dist/"
	@echo "make check-install  check the wheel, installing from git, and the error for a missing library"
	@echo "make format         format all code"
	@echo "make names          write docs/names.md from the package"
	@echo "make clean          remove what was built, but not the environments"

demo: extension
	@scripts/venv.sh demo
	@scripts/fashion_mnist.sh .venv/demo/bin/python
	@JAX_PLATFORMS=cpu .venv/demo/bin/python examples/demo.py

test: configure
	@scripts/packages.sh dataset-fashion-mnist || echo "The tests that need it will be skipped"
	@scripts/venv.sh test
	cmake --build --preset release
	ctest --preset release
ifeq ($(PYTEST_ARGS),)
	.venv/test/bin/python -m pytest -q -n $(JOBS) --dist worksteal --ignore $(DEADLINE_TESTS)
	.venv/test/bin/python -m pytest -q $(DEADLINE_TESTS)
else
	.venv/test/bin/python -m pytest $(PYTEST_ARGS)
endif

test-integrations: extension
	@scripts/packages.sh dataset-fashion-mnist || echo "The tests that need it will be skipped"
	@scripts/venv.sh integrations
	@scripts/seaweedfs.sh || echo "The tests that need an S3 server will be skipped"
	@.venv/integrations/bin/python scripts/fetch_models.py || echo "Two examples will be skipped"
	@scripts/packages.sh iproute2 || echo "The tests will not have a network namespace"
	OMP_NUM_THREADS=1 HF_HUB_OFFLINE=1 scripts/loopback_only.sh .venv/integrations/bin/python \
	  -m pytest -q -rs -n $(JOBS) --dist loadgroup tests/integrations $(PYTEST_ARGS)

lint: formatters configure
	@scripts/packages.sh clang-tidy-19
	.venv/lint/bin/python scripts/check_layers.py
	.venv/lint/bin/ruff check .
	.venv/lint/bin/ruff format --check .
	.venv/lint/bin/mypy
	@echo clang-format-19; clang-format-19 --dry-run --Werror $(CXX_FILES)
	@.venv/lint/bin/python scripts/tidy.py --jobs $(JOBS) $(filter %.cc,$(CXX_FILES))

sanitize: sanitized-builds
	ctest --preset tsan
	ctest --preset asan

fuzz: sanitizer-tools
	@scripts/quietly.sh configure-fuzz cmake --preset fuzz
	cmake --build --preset fuzz
	@scripts/fuzz.sh $(FUZZ_SECONDS) $(JOBS) $(FUZZ_TARGETS)

soak: extension
	@scripts/venv.sh test
	@cd tests && ../.venv/test/bin/python -m soak --seconds $(SOAK_SECONDS) $(SOAK_ARGS)

wheel: packaging-tools
	@echo "Building the wheel (the first time takes a few minutes)"
	@scripts/quietly.sh wheel scripts/wheel.sh
	@ls dist/*

check-install: packaging-tools
	@scripts/packages.sh git
	@scripts/venv.sh lint
	@scripts/check_missing_library.sh
	@scripts/check_install.sh

bench: extension
	@scripts/packages.sh dataset-fashion-mnist
	@scripts/venv.sh test
	@[ "$(TORCH)" = 0 ] || scripts/venv.sh integrations || echo "Going on without PyTorch"
	@[ "$(PEERS)" = 0 ] || scripts/packages.sh iproute2 || echo "The peers will not have a network namespace"
	@[ "$(PEERS)" = 0 ] || bench/peers/install.sh
	@.venv/test/bin/python bench/run.py --torch-python .venv/integrations/bin/python \
	  $(if $(filter 0,$(PEERS)),,--peers-python .venv/peers/bin/python) $(BENCH_ARGS)

format: formatters
	@echo clang-format-19; clang-format-19 -i $(CXX_FILES)
	.venv/lint/bin/ruff check --select I --fix .
	.venv/lint/bin/ruff format .

names: extension
	.venv/build/bin/python scripts/list_names.py

clean:
	rm -rf build dist python/feedline/_core.*.so .mypy_cache .pytest_cache .ruff_cache

toolchain:
	@scripts/packages.sh $(BUILD_PACKAGES)

test-toolchain:
	@scripts/packages.sh $(BUILD_PACKAGES) $(TEST_PACKAGES)

packaging-tools: toolchain
	@scripts/venv.sh build
	@scripts/venv.sh wheel

sanitizer-tools: test-toolchain
	@scripts/packages.sh clang-19 libclang-rt-19-dev

sanitized-builds: sanitizer-tools
	@set -e; for preset in tsan asan; do \
	  scripts/quietly.sh configure-$$preset cmake --preset $$preset; \
	  cmake --build --preset $$preset; \
	done

formatters:
	@scripts/packages.sh clang-format-19 python3-venv
	@scripts/venv.sh lint

configure: test-toolchain
	@scripts/venv.sh build
	@scripts/quietly.sh configure cmake --preset release

# Only the Python extension, so it needs no GoogleTest. It shares its objects with `make test`.
extension: toolchain
	@scripts/venv.sh build
	@[ -f build/release/build.ninja ] || \
	  scripts/quietly.sh configure cmake --preset release -DFEEDLINE_TESTS=OFF
	@echo "Building Feedline (the first time takes a few minutes)"
	@scripts/quietly.sh build cmake --build --preset release --target _core
