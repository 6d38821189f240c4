.PHONY: windows test-windows

windows: library-sources
	@scripts/install-packages windows
	@$(call cross_build,windows,mingw,,gpuwhy)

# The real .exe under Wine. ONLY=WORDS picks tests, as pytest's -k does.
test-windows: windows
	@scripts/install-packages test wine
	@$(call cross_build,windows,mingw,,test-programs)
	@GPUWHY_BUILD=$(BUILD) $(PYTHON) -m pytest -q tests/windows $(if $(ONLY),-k '$(ONLY)')
