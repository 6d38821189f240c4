.PHONY: fuzz

SECONDS ?= 60
FUZZ_BUILD = $(BUILD)-fuzz
FUZZ_NAMES = $(or $(ONLY),$(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c)))

# Runs each target, or ONLY=NAME, for SECONDS. What it learns, and any input that fails, is kept in $(FUZZ_BUILD).
fuzz:
	@scripts/install-packages build test fuzz
	@cmake -S . -B $(FUZZ_BUILD) -G Ninja --log-level=WARNING -DCMAKE_C_COMPILER=clang -DGPUWHY_TESTS=ON \
		-DGPUWHY_LIBFUZZER=ON -DGPUWHY_SANITIZE=address,undefined,float-cast-overflow,fuzzer-no-link >/dev/null
	@cmake --build $(FUZZ_BUILD) -j $(JOBS) --target $(addprefix fuzz_,$(FUZZ_NAMES))
	@for name in $(FUZZ_NAMES); do \
		mkdir -p $(FUZZ_BUILD)/corpus/$$name && \
		$(FUZZ_BUILD)/tests/fuzz/fuzz_$$name -max_total_time=$(SECONDS) -timeout=10 -verbosity=0 -print_final_stats=1 \
			-artifact_prefix=$(FUZZ_BUILD)/$$name- $(FUZZ_BUILD)/corpus/$$name tests/fuzz/seeds/$$name || exit 1; \
	done
