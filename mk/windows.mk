.PHONY: windows test-windows

windows: library-sources
	@scripts/install-packages windows
	@$(call cross_build,windows,mingw,,gpuwhy)
