.PHONY: screenshot

# The README's picture: the real program, showing the demo, zoomed out to ten minutes.
screenshot: all
	@scripts/install-packages screenshot
	PYTHONPATH=tests GPUWHY_BUILD=$(BUILD) $(PYTHON) scripts/screenshot.py docs/screenshot.png --size=140x43 --keys=zzg --demo=mixed
