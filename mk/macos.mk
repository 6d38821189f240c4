.PHONY: macos macos-arm64 macos-x86_64

macos: macos-arm64 macos-x86_64

# macOS 11 is the first for Apple silicon.
macos_target = -DZIG_TARGET=$(subst arm64,aarch64,$(1))-macos.11.0

macos-arm64 macos-x86_64: macos-%: library-sources zig
	@$(call cross_build,$@,zig,$(call macos_target,$*),gpuwhy)
	@$(PYTHON) scripts/check_mach_o.py $* $(BUILD)/$@/gpuwhy
