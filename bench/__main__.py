"""Runs every case, or those whose names are given."""

import importlib
import sys
import tempfile
from pathlib import Path


def main(wanted: list[str]) -> int:
    names = sorted(path.stem.removeprefix("case_") for path in Path(__file__).parent.glob("case_*.py"))
    unknown = [name for name in wanted if name not in names]
    if unknown:
        print(f"There is no benchmark named {unknown[0]}. The names are: {', '.join(names)}", file=sys.stderr)
        return 2
    for name in wanted or names:
        case = importlib.import_module(f"bench.case_{name}")
        print(f"\n{name}: {(case.__doc__ or '').splitlines()[0]}\n", flush=True)
        with tempfile.TemporaryDirectory(prefix="gpuwhy-bench-") as folder:
            case.run(Path(folder))
    return 0


sys.exit(main(sys.argv[1:]))
