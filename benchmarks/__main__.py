"""Time difpipe beside its peers, and write the table in README.md. Exits with 1 if a target is missed."""

import argparse
import compileall
import importlib
import os
import sys
import traceback
import warnings
from pathlib import Path

from benchmarks import table
from benchmarks.harness import thread_settings
from difpipe import DifWarning
from difpipe.workflow.software import PACKAGE


def main() -> int:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    known = [path.stem for path in sources if "\ndef run(" in path.read_text(encoding="utf-8")]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small inputs; leaves the table as it is")
    parser.add_argument("modules", nargs="*", help=f"any of {', '.join(known)} (default: all)")
    arguments = parser.parse_args()
    if unknown := sorted(set(arguments.modules) - set(known)):
        parser.error(f"there is no benchmark {', '.join(unknown)}; choose from {', '.join(known)}")

    # Thread pools read these when they load, which is when a benchmark is imported.
    os.environ.update(thread_settings())
    compileall.compile_dir(PACKAGE, quiet=1)  # As installing does, and as the release is.
    warnings.simplefilter("ignore", DifWarning)
    print(table.hardware(), "", *table.HEADER, sep="\n", flush=True)
    failed = False
    for module in arguments.modules or known:
        try:
            results = importlib.import_module(f"benchmarks.{module}").run(arguments.quick)
        except Exception:
            # The other benchmarks are still worth having. This one's rows keep their old date.
            traceback.print_exc()
            failed = True
            continue
        print(*(table.row(module, result) for result in results), sep="\n", flush=True)
        failed |= any(result.misses for result in results)
        if not arguments.quick:
            table.rewrite(module, results)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
