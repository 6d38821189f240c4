.PHONY: library-sources zig

VENDOR = $(abspath $(BUILD))/vendor

library-sources zig:
	@scripts/install-packages build cross
	@GPUWHY_BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) -m support.vendor $@

# $(call cross_build,FOLDER,TOOLCHAIN,CMAKE FLAGS,TARGETS) builds in $(BUILD)/FOLDER with cmake/toolchains/TOOLCHAIN.cmake.
# Its rule depends on library-sources, and on zig for that toolchain.
cross_configure = cmake -S . -B $(BUILD)/$(1) -G Ninja --log-level=WARNING -DGPUWHY_VENDOR=$(VENDOR) \
	-DCMAKE_TOOLCHAIN_FILE=$(CURDIR)/cmake/toolchains/$(2).cmake -DCMAKE_C_COMPILER_LAUNCHER=$(shell command -v ccache) \
	$(CMAKE_FLAGS) $(3) >/dev/null
cross_build = $(cross_configure) && cmake --build $(BUILD)/$(1) -j $(JOBS) --target $(4)
