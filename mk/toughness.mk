.PHONY: campaign sanitize-threads

# SEED=N draws other upsets and another order of threads. ONLY=REGEX picks episodes by name.
campaign: test-programs
	@GPUWHY_BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) -m campaign --only '$(ONLY)' --jobs $(JOBS) $(if $(SEED),--seed $(SEED))

THREADED_TESTS = e2e/test_(threads|nvml|nvml_source|drm|kernel_log|record|agent|remote|fleet_hosts|run|tui_terminal)$$$$
RACES = $(abspath $(BUILD))-tsan/races
CRASHES_PASS = handle_segv=0:handle_sigbus=0:handle_sigfpe=0

# Reports go to files, since tests kill the program and swallow its stderr. Some crash it on purpose.
sanitize-threads:
	@rm -rf $(RACES); mkdir -p $(RACES); status=0; \
	TSAN_OPTIONS=log_path=$(RACES)/race:$(CRASHES_PASS) $(MAKE) test BUILD=$(BUILD)-tsan ONLY='$(or $(ONLY),$(THREADED_TESTS))' \
		CMAKE_FLAGS="$(CMAKE_FLAGS) -DGPUWHY_SANITIZE=thread" || status=1; \
	if [ -n "$$(ls $(RACES))" ]; then cat $(RACES)/*; status=1; fi; \
	exit $$status
