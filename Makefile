export PATH := $(PATH):$(HOME)/.cargo/bin
VOUCHSAFE = cargo run --release --locked --quiet -p vouchsafe --

.PHONY: demo test lint setup

demo: setup
	$(VOUCHSAFE) gen examples/charger.c --out target/demo
	$(MAKE) --no-print-directory -s -C target/demo check

test:
	scripts/setup.sh chromium chromium-driver git lcov libxml2-utils poppler-utils
	cargo test --workspace --locked

lint:
	scripts/setup.sh shellcheck
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	shellcheck .ci/run scripts/*.sh

setup:
	scripts/setup.sh
