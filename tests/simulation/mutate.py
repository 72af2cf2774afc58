"""Removes each safety rule in turn from a copy of the source, and expects the simulation to fail.

Usage: mutate.py [--check] [WORD...]. --check only makes sure that each rule is still found.
"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from simulation.mutants import MUTANTS, RULES, Mutant

ROOT = Path(__file__).resolve().parents[2]
SEEDS = 300_000
# The election's own checks would stop most mutants before the simulation could show their harm.
NO_INVARIANTS = """#include "election/invariants.hpp"
void leasehold::election::check_invariants(const Candidate&, const Effects&) {}
"""


def library_flags(kind: str) -> list[str]:
    command = ["pkg-config", kind, "fmt", "libcrypto", "nlohmann_json"]
    return subprocess.check_output(command, text=True).split()


def compile_file(source: Path) -> Path:
    target = Path(tempfile.mkstemp(".o")[1])
    flags = ["-std=c++20", "-O1", "-w", f"-I{ROOT}/src", *library_flags("--cflags")]
    subprocess.run([os.environ["CXX"], *flags, "-c", source, "-o", target], check=True)
    return target


def first_violation(objects: list[Path], *flags: str) -> str | None:
    program = Path(tempfile.gettempdir(), "simulate")
    libraries = library_flags("--libs")
    paths = [f"-Wl,-rpath,{flag[2:]}" for flag in libraries if flag.startswith("-L")]
    subprocess.run([os.environ["CXX"], *objects, *libraries, *paths, "-o", program], check=True)
    result = subprocess.run([program, *flags], capture_output=True, text=True)
    found = re.search(r"^seed \d+: (?!every guarantee held).*", result.stdout, re.MULTILINE)
    if result.returncode != 0 and not found:
        sys.exit(f"the simulation crashed:\n{result.stderr}")
    return found[0] if found else None


def hunt(mutants: list[Mutant], scratch: Path) -> int:
    sources = [*RULES.glob("*.cpp"), *Path(__file__).parent.glob("*.cpp")]
    sources += [ROOT / "src/base/duration.cpp", ROOT / "src/base/text.cpp"]
    unchecked = scratch / "unchecked.cpp"
    unchecked.write_text(NO_INVARIANTS)
    sources[sources.index(RULES / "invariants.cpp")] = unchecked
    copies = [scratch / f"mutant{index}.cpp" for index in range(len(mutants))]
    for copy, mutant in zip(copies, mutants, strict=True):
        copy.write_text(mutant.source())
    print(f"Compiling the simulation and {len(mutants)} mutants", flush=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = dict(zip(sources + copies, pool.map(compile_file, sources + copies), strict=True))
    intact = [objects[source] for source in sources]

    missed = 0
    for copy, mutant in zip(copies, mutants, strict=True):
        linked = [objects[copy if path == RULES / mutant.file else path] for path in sources]
        violation = first_violation(linked, "--seeds", str(SEEDS))
        if violation and first_violation(intact, "--seed", violation.split()[1].rstrip(":")):
            sys.exit(f"the simulation fails with no rule removed: {violation}")
        missed += violation is None
        print(f"without: {mutant.rule}\n    {violation or 'NOT CAUGHT'}", flush=True)
    print(f"{len(mutants) - missed} of {len(mutants)} removed rules were caught")
    return 1 if missed else 0


def main(words: list[str]) -> int:
    if words == ["--check"]:
        print(f"all {len([mutant.source() for mutant in MUTANTS])} rules are still found")
        return 0
    chosen = [each for each in MUTANTS if not words or any(word in each.rule for word in words)]
    with tempfile.TemporaryDirectory() as scratch:
        tempfile.tempdir = scratch
        return hunt(chosen, Path(scratch))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
