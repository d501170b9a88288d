# Each target installs what it needs: see scripts/setup.

export AWS_EC2_METADATA_DISABLED := true
export AZURE_TOKEN_CREDENTIALS := EnvironmentCredential
export NO_GCE_CHECK := true
export PATH := $(CURDIR)/.venv/bin:$(PATH):$(CURDIR)/build/tools/bin:/usr/sbin
export PYTHONPATH := $(CURDIR)/build/release/python

JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 600
STRESS_SECONDS ?= 1200

# $(call compile,PRESET,TARGETS)
compile = (test -f build/$(1)/build.ninja || cmake --preset $(1)) && \
	cmake --build build/$(1) -j $(JOBS) $(if $(2),--target $(2))

.PHONY: build demo test examples lint sanitize sanitize-threads fuzz stress bench dist check-dist \
	check-all clean

build:
	scripts/setup build
	$(call compile,release)

demo:
	scripts/setup build
	$(call compile,release,marquet_python)
	python examples/demo.py $(if $(FILE),"$$FILE")

test: build
	scripts/setup test
	ctest --test-dir build/release -j $(JOBS) --output-on-failure
	ruby -w tests/ruby/run.rb
	pytest -q

examples: build
	examples/run

lint: build
	scripts/setup test clang lint
	scripts/lint

sanitize:
	scripts/setup build clang
	$(call compile,asan)
	ctest --test-dir build/asan -j $(JOBS) --output-on-failure

sanitize-threads:
	scripts/setup build clang
	$(call compile,tsan)
	ctest --test-dir build/tsan -j $(JOBS) --output-on-failure

fuzz:
	scripts/setup build clang
	fuzz/run $(FUZZ_SECONDS)

stress: build
	scripts/setup test
	pytest -q -o python_files='*.py' -o tmp_path_retention_policy=failed tests/stress/limits
	PYTHONPATH=$(PYTHONPATH):tests:bench python -m stress.soak $(STRESS_SECONDS) $(STRESS_SEED)
	$(MAKE) fuzz FUZZ_SECONDS=$(FUZZ_SECONDS)

bench: build
	scripts/setup test bench
	python bench/run.py $(BENCH)

dist:
	scripts/setup build packaging
	packaging/libraries
	packaging/packages

check-dist: dist
	scripts/setup test
	pytest -q tests/packages/check.py

check-all: test examples lint sanitize sanitize-threads check-dist
	$(MAKE) fuzz FUZZ_SECONDS=60
	pytest -q tests/interop/slow_large_map.py
	scripts/check_installs
	tests/ruby/check_gem
	scripts/setup jvm
	pytest -q tests/iceberg/rest_fixture/check.py
	tests/spark/run

clean:
	rm -rf build dist
