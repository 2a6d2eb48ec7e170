"""make bench: cost and accuracy beside other profilers, as Markdown. BENCH='a b' picks parts.

Each part takes its figures in one go, and counts every process of the tool's."""
import pathlib
import sys
import tempfile

sys.path.insert(0, str(pathlib.Path(__file__).parents[1] / "e2e"))

import accuracy  # noqa: E402
import allocation  # noqa: E402
import cost  # noqa: E402
import heap  # noqa: E402
import size  # noqa: E402
import sound  # noqa: E402
import stakes  # noqa: E402
import traffic  # noqa: E402
from harness import Lab  # noqa: E402

PARTS = {name: part for module in (cost, allocation, heap, size, sound, stakes, traffic)
         for name, part in vars(module).items() if name in module.PARTS}


def main(names):
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(pathlib.Path(folder))
        try:
            print("| | target | measured | |\n| --- | --- | --- | --- |")
            for part in (PARTS[name] for name in names if name != "accuracy"):
                for subject, target, measured, met in part(lab):
                    print(f"| {subject} | {target} | {measured} | {'met' if met else 'missed'} |",
                          flush=True)
            if "accuracy" in names:
                accuracy.table(lab)
        finally:
            lab.close()


main(sys.argv[1:] or [*PARTS, "accuracy"])
