.PHONY: bench

# ONLY="a b" picks bench/case_a.py and bench/case_b.py.
bench: test-programs
	@scripts/install-packages bench
	@GPUWHY_BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) -m bench $(ONLY)
