#!/usr/bin/env python3
"""Measures what matters to a program that embeds the library. Exits 1 if a stated bound is missed.

  footprint           The stripped C library, with everything in it, and what it links.
  smallest            The same with as little as is useful.
  latency PTX...      One compilation through the C interface, cold and warm, and its resident memory.
  threads LIBRARY     Elapsed time for a whole library on one thread and on two.
  kernel INPUT        `--kernel` for some kernels of the input's largest module, against all of that module.
  llc PTX...          CPU time against llc at -O3 and -O0, on the LLVM IR that we write for the same files.
  ptxas INPUT...      CPU time against ptxas -O3 on each module's PTX.

The first three build the C library. The others use --tool. Each time is the least of three runs; peers' start-up is
taken off their times, and ours is not.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
MIB = 1 << 20
C_RUNTIME = re.compile(r"libc\.so|libm\.so|ld-linux")
EMPTY_KERNEL = ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry k()\n{\nret;\n}\n"


class Time(NamedTuple):
    cpu: float
    elapsed: float


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def timed(*command: str | Path, runs: int = 3) -> Time:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            sys.exit(f"{command[0]} failed")
        times.append(Time(usage.ru_utime + usage.ru_stime, time.perf_counter() - start))
    return Time(*map(min, zip(*times, strict=True)))


def install(prefix: Path, profile: str = "release", *cargo_options: str) -> Path:
    output("env", f"PROFILE={profile}", ROOT / "capi/install.sh", prefix, "--quiet", *cargo_options)
    return prefix / "lib/libptx2amd.so"


def weigh(library: Path, bound: float) -> bool:
    size, needed = library.stat().st_size / MIB, re.findall(r"NEEDED +(\S+)", output("objdump", "-p", library))
    print(f"{size:.2f} MiB (at most {bound}); needs {', '.join(needed)}")
    return size <= bound and all(map(C_RUNTIME.match, needed))


def footprint(options: argparse.Namespace, scratch: Path) -> bool:
    return weigh(install(scratch), 3)


def smallest(options: argparse.Namespace, scratch: Path) -> bool:
    return weigh(install(scratch, "smallest", "--no-default-features", "--features", "rdna3"), 1.25)


def latency(options: argparse.Namespace, scratch: Path) -> bool:
    libraries, program = install(scratch).parent, scratch / "latency"
    flags = [f"-I{scratch}/include", f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lptx2amd"]
    output("cc", "-O2", ROOT / "capi/latency.c", *flags, "-o", program)
    report = output(program, options.arch, *options.inputs)
    print(report, end="")
    return int(re.findall(r"median (\d+) KiB", report)[0]) <= 8 << 10


def compile_command(options: argparse.Namespace, *arguments: str | Path) -> list[str | Path]:
    return [options.tool, "compile", "--arch", options.arch, *arguments]


def threads(options: argparse.Namespace, scratch: Path) -> bool:
    command = compile_command(options, *options.inputs, "--out-dir", scratch)
    one, two = (timed(*command, f"-j{count}").elapsed for count in (1, 2))
    print(f"one thread {one:.2f} s, two threads {two:.2f} s: {one / two:.2f} times (at least 1.7)")
    return one / two >= 1.7


def extract(options: argparse.Namespace, inputs: list[Path], folder: Path) -> list[Path]:
    """A PTX file for each module of the inputs."""
    output(*compile_command(options, *inputs, "--emit", "ptx", "--out-dir", folder))
    return sorted(folder.glob("*.ptx"))


def kernel(options: argparse.Namespace, scratch: Path) -> bool:
    module = max(extract(options, options.inputs, scratch), key=lambda file: file.stat().st_size)
    names = output(options.tool, "compile", "--list", module).splitlines()[1:]
    command = compile_command(options, module, "-j1", "-o", scratch / "out.hsaco")
    whole = timed(*command).cpu
    shares = [timed(*command, "--kernel", name.strip()).cpu / whole for name in names[:: max(1, len(names) // 20)]]
    print(
        f"{module.name}, {module.stat().st_size / 1e6:.1f} MB with {len(names)} kernels: {1e3 * whole:.0f} ms; "
        f"one kernel takes {statistics.median(shares):.1%} of that (at most 10%), and {max(shares):.1%} at worst"
    )
    return statistics.median(shares) <= 0.1


def race(options: argparse.Namespace, files: list[Path], peer: str, seconds: float, scratch: Path) -> None:
    ours = timed(*compile_command(options, *files, "-j1", "--out-dir", scratch / "ours")).cpu
    print(f"{len(files)} modules: {peer} {seconds:.2f} s, ours {ours:.3f} s: {seconds / ours:.1f} times as fast")


def llc(options: argparse.Namespace, scratch: Path) -> bool:
    def ir(ptx: Path) -> str | None:
        """Without the line tables, which llc would spend time on."""
        done = subprocess.run(
            compile_command(options, ptx, "--emit", "llvm-ir"), check=False, capture_output=True, text=True
        )
        text = re.sub(r",? !dbg !\d+|^!llvm\.dbg\.cu.*|^.* = !DILocation\(.*", "", done.stdout, flags=re.MULTILINE)
        return None if done.returncode else text

    files, empty = [], scratch / "empty.ptx"
    empty.write_text(EMPTY_KERNEL)
    for index, ptx in enumerate([empty, *options.inputs]):
        if text := ir(ptx):
            files.append(Path(shutil.copyfile(ptx, scratch / f"{index}.ptx")))
            files[-1].with_suffix(".ll").write_text(text)
    for level in ("-O3", "-O0"):
        command = [shutil.which("llc-22") or "llc", level, f"-mcpu={options.arch}", "-filetype=obj"]
        start_up, *times = (timed(*command, file.with_suffix(".ll")).cpu for file in files)
        race(options, files[1:], f"llc {level}", sum(times) - start_up * len(times), scratch)
    return True


def ptxas(options: argparse.Namespace, scratch: Path) -> bool:
    def seconds(file: Path, runs: int) -> float:
        target = re.findall(r"^\s*\.target\s+(\w+)", file.read_text(), re.MULTILINE)[0]
        return timed("ptxas", "-O3", f"-arch={target}", file, "-o", scratch / "out.cubin", runs=runs).cpu

    files, empty = extract(options, options.inputs, scratch / "modules"), scratch / "empty.ptx"
    empty.write_text(EMPTY_KERNEL)
    start_up = seconds(empty, 3)
    race(options, files, "ptxas -O3", sum(seconds(file, 3) - start_up for file in files), scratch)
    return True


def main() -> int:
    measures = [footprint, smallest, latency, threads, kernel, llc, ptxas]
    by_name = {measure.__name__: measure for measure in measures}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=by_name)
    parser.add_argument("inputs", nargs="*", type=Path)
    parser.add_argument("--tool", default=ROOT / "target/release/ptx2amd")
    parser.add_argument("--arch", default="gfx1100")
    options = parser.parse_intermixed_args()
    if options.measure not in ("footprint", "smallest") and not options.inputs:
        parser.error("name the inputs")
    with tempfile.TemporaryDirectory() as scratch:
        return 0 if by_name[options.measure](options, Path(scratch)) else 1


if __name__ == "__main__":
    sys.exit(main())
