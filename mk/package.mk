.PHONY: manual install uninstall deb tarballs test-packages test-fresh

PREFIX ?= /usr/local
# Only bash expands the ~ in PREFIX=~/.local.
WHERE = $(patsubst ~/%,$(HOME)/%,$(PREFIX))
VERSION = $(shell awk '/^project/ { print $$3 }' CMakeLists.txt)
DIST = $(BUILD)/dist
MANUAL = $(BUILD)/packaging/manual

manual: all
	@cmake --build $(BUILD) -j $(JOBS) --target manual

install: manual
	packaging/stage $(BUILD)/gpuwhy $(MANUAL) '$(DESTDIR)$(WHERE)' '$(WHERE)'

uninstall:
	cd '$(DESTDIR)$(WHERE)/' && rm -rf bin/gpuwhy share/gpuwhy share/doc/gpuwhy share/man/man1/gpuwhy.1 \
		share/bash-completion/completions/gpuwhy share/zsh/*/_gpuwhy share/fish/vendor_completions.d/gpuwhy.fish

deb: manual
	@rm -rf $(BUILD)/deb && mkdir -p $(DIST)
	@packaging/stage $(BUILD)/gpuwhy $(MANUAL) $(BUILD)/deb/usr /usr
	@packaging/deb $(BUILD)/deb $(VERSION) $(DIST)

tarballs: tarball-x86_64 tarball-arm64

tarball-%: NAME = gpuwhy-$(VERSION)-linux-$*
tarball-%: manual library-sources zig
	@$(call cross_build,linux-$*,zig,-DZIG_TARGET=$(subst arm64,aarch64,$*)-linux-gnu.2.28 \
		-DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE='-O2 -g0 -DNDEBUG' -DCMAKE_EXE_LINKER_FLAGS='-s -pie' \
		-DCMAKE_POSITION_INDEPENDENT_CODE=ON,gpuwhy)
	@rm -rf $(BUILD)/linux-$*/$(NAME) && mkdir -p $(DIST)
	@packaging/stage $(BUILD)/linux-$*/gpuwhy $(MANUAL) $(BUILD)/linux-$*/$(NAME) /usr/local $(VENDOR)/sources
	tar -czf $(DIST)/$(NAME).tar.gz --owner=0 --group=0 --sort=name -C $(BUILD)/linux-$* $(NAME)

test-packages: test-programs deb tarballs
	@scripts/install-packages packages
	@GPUWHY_BUILD=$(BUILD) $(PYTHON) -m pytest -q tests/packages

# The README's two commands, in a bare Debian. It needs root.
test-fresh:
	@scripts/install-packages fresh
	@scripts/try-in-fresh-root $(BUILD)/fresh
