# The front door: CMake does the building. More targets are in mk/.
BUILD ?= build
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=
PYTHON = /usr/bin/python3 -B
MAKEFLAGS += --no-print-directory

.PHONY: all run test test-programs sanitize clean

all:
	@scripts/install-packages build
	@cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(CMAKE_FLAGS) >/dev/null
	@cmake --build $(BUILD) -j $(JOBS) --target gpuwhy

run: all
	@scripts/run $(BUILD)/gpuwhy $(ARGS)

test-programs:
	@scripts/install-packages build test
	@cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING -DGPUWHY_TESTS=ON $(CMAKE_FLAGS) >/dev/null
	@cmake --build $(BUILD) -j $(JOBS)

# ONLY=REGEX picks tests by name. ctest hides the output of passing tests, so their skips are repeated aloud.
test: test-programs
	@ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure $(if $(ONLY),-R '$(ONLY)')
	@grep -h 'SKIPPED' $(BUILD)/Testing/Temporary/LastTest.log || true

sanitize:
	@$(MAKE) test BUILD=$(BUILD)-asan CMAKE_FLAGS="$(CMAKE_FLAGS) -DGPUWHY_SANITIZE=address,undefined,float-cast-overflow"

clean:
	rm -rf $(BUILD) $(BUILD)-*

include $(wildcard mk/*.mk)
