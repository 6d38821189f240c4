.PHONY: hardware-check

BINARY ?= $(BUILD)/gpuwhy
OUT ?= $(BUILD)/hardware-check

# For a machine with a GPU and no network, so it neither builds gpuwhy nor installs. Both checks run, if one fails too.
hardware-check:
	@python3 -B scripts/hardware_check.py $(BINARY) $(OUT); readings=$$?; \
	python3 -B scripts/verdict_check.py $(BINARY) $(OUT)/programs && exit $$readings
