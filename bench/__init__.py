"""The benchmarks. Each case_NAME.py has a docstring, whose first line is its title, and a run(folder) that prints.

folder is an empty, temporary one. Cases may use tests/support.
"""
