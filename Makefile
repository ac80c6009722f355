export PATH := $(PATH):$(HOME)/.cargo/bin
VOUCHSAFE = cargo run --release --locked --quiet -p vouchsafe --
SCRIPT = crates/report/templates/pages.js

.PHONY: demo faults test lint setup

demo: setup
	$(VOUCHSAFE) gen examples/charger.c --out target/demo
	$(MAKE) --no-print-directory -s -C target/demo check

faults: setup
	cd examples/tinyfs && $(VOUCHSAFE) mutate --faults faults.toml --out ../../target/faults \
	    --build 'cc -o test *.c' --list ./test -- ./test {}

test:
	scripts/setup.sh chromium chromium-driver cmake cvc5 gcc-aarch64-linux-gnu git lcov libc6-dev-arm64-cross \
	    libxml2-utils openssh-client openssl poppler-utils qemu-user valgrind
	scripts/setup-python.sh
	cargo test --workspace --tests --locked

lint:
	scripts/setup.sh shellcheck
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	command -v npm >/dev/null || scripts/setup.sh npm
	npm exec --yes --package=typescript@5.9.3 -- tsc --allowJs --checkJs --noEmit --strict --target es2022 $(SCRIPT)
	npm exec --yes --package=@biomejs/biome@2.2.4 -- biome lint --error-on-warnings $(SCRIPT)
	clang-22 -fsyntax-only -Wall -Wextra -Werror examples/*.c examples/*/*.c
	shellcheck .ci/run scripts/*.sh examples/*/*.sh

setup:
	scripts/setup.sh
