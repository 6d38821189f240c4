.PHONY: format lint lint-macos lint-windows

OURS = git ls-files --cached --others --exclude-standard -- ':!vendor'
C_FILES = $(shell $(OURS) '*.c' '*.h')
PYTHON_FILES = $(shell $(OURS) '*.py')
SHELL_FILES = $(shell $(OURS) scripts .ci deploy packaging | xargs grep -ls '^#!/bin/sh')
# FILES="a.c b.c" narrows clang-tidy, which is the slow part.
FILES ?= $(filter %.c,$(C_FILES))
ONLY_MACOS = $(filter src/os/macos/%,$(FILES))
ONLY_WINDOWS = $(filter src/os/windows/% src/cli/windows/% tests/windows/% %/windows.c,$(FILES))

# $(call tidy,BUILD FOLDER,FILES,MORE COMPILER FLAGS)
tidy = echo clang-tidy $(1); echo $(2) | \
	xargs -r -n 4 -P $(JOBS) clang-tidy -p $(1) --quiet $(addprefix --extra-arg=,$(3)) 2>$(1)/clang-tidy.log

web/node_modules: web/package-lock.json
	@command -v npm >/dev/null || scripts/install-packages node
	@cd web && npm ci --silent --no-audit --no-fund && touch node_modules

format: web/node_modules
	@scripts/install-packages lint
	@clang-format -i $(C_FILES)
	@$(PYTHON) -m black -q $(PYTHON_FILES)
	@cd web && npm run --silent format

lint: test-programs web/node_modules
	@scripts/install-packages lint
	@clang-format --dry-run --Werror $(C_FILES)
	@$(PYTHON) -m black -q --check --diff $(PYTHON_FILES)
	@$(PYTHON) -m flake8 $(PYTHON_FILES)
	@$(PYTHON) -m mypy --cache-dir $(BUILD)/mypy $(filter-out tests/e2e/% tests/packages/%,$(PYTHON_FILES))
	@$(PYTHON) scripts/check_layers.py
	@shellcheck $(SHELL_FILES)
	@cd web && npm run --silent lint
	@$(call tidy,$(BUILD),$(filter-out $(ONLY_MACOS) $(ONLY_WINDOWS),$(FILES)))
	@$(MAKE) lint-macos lint-windows

# A system's own files, and the shared ones that have a branch for it, against that system's headers.
lint-macos: library-sources zig
	@scripts/install-packages lint
	@$(call cross_configure,macos-arm64,zig,$(call macos_target,arm64))
	@$(call tidy,$(BUILD)/macos-arm64,$(sort $(ONLY_MACOS) $(shell grep -l __APPLE__ $(FILES))), \
		--target=arm64-apple-macos11 -nostdlibinc -isystem$(VENDOR)/zig/lib/zig/libc/include/any-macos-any)

lint-windows: library-sources
	@scripts/install-packages lint windows
	@$(call cross_configure,windows,mingw)
	@$(call tidy,$(BUILD)/windows,$(sort $(ONLY_WINDOWS) $(shell grep -lw _WIN32 $(FILES))),--target=x86_64-w64-mingw32)
