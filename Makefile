# `make demo` and `make test` install what is missing. See docs/install.md and docs/testing.md.

CARGO ?= cargo
REX ?= target/release/rex
DATA := $(or $(XDG_DATA_HOME),$(HOME)/.local/share)/rex
export CUDA_12_HOME ?= $(DATA)/cuda-12

.PHONY: demo test setup lint gpu-bundle dist speed target/release/rex
.NOTPARALLEL:

demo: $(REX)
	$(REX) run corpus/apps/heat

# Crates that test against nvcc take it from the path.
test: export PATH := $(PATH):$(DATA)/cuda/bin
test: lint
	$(CARGO) test --workspace --locked --no-fail-fast
	if [ -x "$$CUDA_12_HOME/bin/nvcc" ]; then \
	    $(CARGO) test --workspace --locked --test cli cuda_12 -- --ignored; \
	else echo "CUDA 12 was not tested: $$CUDA_12_HOME has no bin/nvcc" >&2; fi

lint:
	scripts/setup --tests
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets --locked -- -D warnings
	shellcheck .ci/run scripts/*

gpu-bundle: $(REX)
	scripts/setup --tests
	scripts/gpu-bundle $(REX) target/rex-gpu-bundle.tar.xz $(EXTRA)

dist: $(REX)
	scripts/dist $(REX) target/rex-x86_64-linux.tar.gz

speed:
	scripts/setup --tests
	$(CARGO) bench --locked --bench speed

setup:
	scripts/setup $(SETUP)

target/release/rex: setup
	$(CARGO) build --release --locked --target-dir target
