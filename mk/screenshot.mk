.PHONY: screenshot

# The README's picture: the real program, showing the demo.
screenshot: all
	@scripts/install-packages screenshot
	PYTHONPATH=tests GPUWHY_BUILD=$(BUILD) $(PYTHON) scripts/screenshot.py docs/screenshot.png --demo=cpu-quota-throttled
