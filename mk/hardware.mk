.PHONY: hardware-check

BINARY ?= $(BUILD)/gpuwhy
OUT ?= $(BUILD)/hardware-check

# For a machine with a GPU and no network, so it neither builds nor installs.
hardware-check:
	@python3 -B scripts/hardware_check.py $(BINARY) $(OUT)
