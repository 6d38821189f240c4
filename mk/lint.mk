.PHONY: format lint

OURS = git ls-files --cached --others --exclude-standard -- ':!vendor'
C_FILES = $(shell $(OURS) '*.c' '*.h')
PYTHON_FILES = $(shell $(OURS) '*.py')
SHELL_FILES = $(shell $(OURS) scripts .ci deploy packaging | xargs grep -ls '^#!/bin/sh')
# FILES="a.c b.c" narrows clang-tidy, which is the slow part.
FILES ?= $(filter-out src/os/macos/% src/os/windows/% tests/windows/% %/windows.c src/cli/windows/%,$(filter %.c,$(C_FILES)))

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
	@echo clang-tidy; echo $(FILES) | xargs -n 4 -P $(JOBS) clang-tidy -p $(BUILD) --quiet 2>$(BUILD)/clang-tidy.log
