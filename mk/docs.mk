.PHONY: docs

# The pages that are made from the program's own tables.
docs: test-programs
	$(BUILD)/tests/reference/reference rules >docs/rules.md
	$(BUILD)/tests/reference/reference metrics >docs/metrics.md
