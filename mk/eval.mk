.PHONY: eval

# ONLY=REGEX picks scenarios by name, rule or file. SEED=N draws other noise. The flaps are counted in a full run.
eval: test-programs
	@status=0; \
	GPUWHY_BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) -m eval --only '$(ONLY)' $(if $(SEED),--seed $(SEED)) || status=1; \
	$(if $(ONLY),,echo; $(BUILD)/tests/flaps/flaps || status=1;) \
	exit $$status
