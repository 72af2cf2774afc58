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
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
RULES = ROOT / "src/election"
SEEDS = 200_000


class Mutant(NamedTuple):
    rule: str
    file: str
    original: str
    broken: str

    def source(self) -> str:
        pattern = r"\s+".join(map(re.escape, self.original.split()))
        text, count = re.subn(pattern, self.broken, (RULES / self.file).read_text())
        if count != 1:
            sys.exit(f"{self.rule}: {self.file} has {count} matches for: {self.original}")
        return text


MUTANTS = [
    Mutant("validity from the send time", "requests.cpp", ".sent_at = sent.at", ".sent_at = now_"),
    Mutant(
        "validity for the deadline, not the duration",
        "machine.cpp",
        "sent_at + settings_.renew_deadline",
        "sent_at + settings_.lease_duration",
    ),
    Mutant("a lapse ends the term", "machine.cpp", "if (now_ >= valid_until())", "if (false)"),
    Mutant(
        "a read never extends a term",
        "requests.cpp",
        "pacer_.read_succeeded();",
        "pacer_.read_succeeded(); if (claim_stands()) claim_->sent_at = sent.at;",
    ),
    Mutant(
        "the token is the write's version",
        "machine.cpp",
        "term_ = claim_->version;",
        "term_ = claim_->version - std::stoull(claim_->uid);",
    ),
    Mutant(
        "twins are two candidates",
        "settings.cpp",
        "std::string{kMarker} + suffix;",
        'std::string{kMarker} + "same";',
    ),
    Mutant("the wait after a deletion", "lease_view.cpp", "return existed_ ?", "return false ?"),
    Mutant(
        "that wait covers the last holder's duration",
        "lease_view.cpp",
        "std::max(own_duration_, last_lifetime_)",
        "own_duration_",
    ),
    Mutant("newcomers honour that wait", "lease_view.cpp", ", now + record->settling", ""),
    Mutant("a restart keeps that wait", "lease_view.cpp", "if (!record && resumed_)", "if (false)"),
    Mutant(
        "expiry by the record's duration",
        "lease_view.cpp",
        "record.duration > 0s ? record.duration : own_duration_",
        "own_duration_",
    ),
    Mutant("twice the duration for client-go", "lease_view.cpp", "2 * stated", "stated"),
    Mutant(
        "each renewal restarts the others' clocks",
        "lease_view.cpp",
        "record->spec_digest == record_->spec_digest",
        "record->holder == record_->holder",
    ),
    Mutant(
        "renewTime advances on a stuck clock",
        "requests.cpp",
        "if (view_.ours()) { wall =",
        "if (false) { wall =",
    ),
    Mutant(
        "the holder check before a renewal",
        "requests.cpp",
        "if (view_.ours()) return plan_as_holder();",
        "if (view_.ours() || (claim_ && !drain_ && view_.record())) return plan_as_holder();",
    ),
    Mutant(
        "the holder check before a release",
        "machine.cpp",
        "if (!may_be_ours) {",
        "if (!may_be_ours) { if (claim_ && view_.held(now_) && !pacer_.busy()) {"
        " effects_.request = compose(Operation::release, {});"
        " pacer_.send({Operation::release, now_, view_.version()}); }",
    ),
    Mutant("stop, then release", "requests.cpp", "drain_ && !app_.active() &&", "drain_ &&"),
    Mutant(
        "renewal while draining",
        "requests.cpp",
        "if (term_ || drain_) return {Operation::renew, renewal,",
        "if (term_ || drain_) return {Operation::renew, drain_ ? kNever : renewal,",
    ),
    Mutant(
        "no drain timeout under an attached app",
        "machine.cpp",
        "if (app_.will_confirm(now_))",
        "if (false)",
    ),
    Mutant(
        "the drain timeout outlasts every grant",
        "machine.cpp",
        ".overdue_at = now_ + settings_.drain_timeout",
        ".overdue_at = now_ + settings_.drain_timeout / 2",
    ),
    Mutant("a yes makes the app active", "app.cpp", "active_ = true;", ""),
    Mutant("a restart assumes an active app", "app.cpp", "active_(settings.resumed)", "active_()"),
    Mutant("a late stop is refused", "app.cpp", "stop.token && *stop.token < told_", "false"),
    Mutant(
        "a restart keeps the told token", "app.cpp", "told_(settings.memory.told_token)", "told_()"
    ),
    Mutant("only a lifeline's close confirms", "app.cpp", "if (detached.app_is_dead)", ""),
    Mutant(
        "only a final exit confirms",
        "app.cpp",
        "pod.app == PodView::App::finished",
        "pod.app != PodView::App::running",
    ),
    Mutant(
        "a signal is no confirmation",
        "machine.cpp",
        "app_.shut_down();",
        "app_.shut_down(); app_.deactivate();",
    ),
    Mutant(
        "the wait for the admission fence",
        "requests.cpp",
        "if (!settings_.admission_fence)",
        "if (true)",
    ),
    Mutant("silence after unconfirmed writes", "pacer.cpp", "quiet_until_ = now + quiet_;", ""),
    Mutant(
        "a drain that nobody can confirm times out",
        "app.cpp",
        "if (attachment() != told_attachment_)",
        "if (false)",
    ),
]


def library_flags(kind: str) -> list[str]:
    command = ["pkg-config", kind, "fmt", "libcrypto", "nlohmann_json"]
    return subprocess.check_output(command, text=True).split()


def compile_file(source: Path) -> Path:
    target = Path(tempfile.mkstemp(".o")[1])
    flags = ["-std=c++20", "-O1", "-w", f"-I{ROOT}/src", *library_flags("--cflags")]
    subprocess.run([os.environ["CXX"], *flags, "-c", source, "-o", target], check=True)
    return target


def first_violation(objects: list[Path], seeds: int) -> str | None:
    program = Path(tempfile.gettempdir(), "simulate")
    libraries = library_flags("--libs")
    paths = [f"-Wl,-rpath,{flag[2:]}" for flag in libraries if flag.startswith("-L")]
    subprocess.run([os.environ["CXX"], *objects, *libraries, *paths, "-o", program], check=True)
    result = subprocess.run([program, "--seeds", str(seeds)], capture_output=True, text=True)
    found = re.search(r"^seed \d+: .*", result.stdout, re.MULTILINE)
    if result.returncode != 0 and not found:
        sys.exit(f"the simulation crashed:\n{result.stderr}")
    return found[0] if found else None


def hunt(mutants: list[Mutant], scratch: Path) -> int:
    sources = [*RULES.glob("*.cpp"), *Path(__file__).parent.glob("*.cpp")]
    sources += [ROOT / "src/base/duration.cpp", ROOT / "src/base/text.cpp"]
    copies = [scratch / f"mutant{index}.cpp" for index in range(len(mutants))]
    for copy, mutant in zip(copies, mutants, strict=True):
        copy.write_text(mutant.source())
    print(f"Compiling the simulation and {len(mutants)} mutants", flush=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = dict(zip(sources + copies, pool.map(compile_file, sources + copies), strict=True))
    if violation := first_violation([objects[source] for source in sources], 10_000):
        sys.exit(f"the simulation fails with no rule removed: {violation}")

    missed = 0
    for copy, mutant in zip(copies, mutants, strict=True):
        linked = [objects[copy if path == RULES / mutant.file else path] for path in sources]
        violation = first_violation(linked, SEEDS)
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
