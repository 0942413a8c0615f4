"""What the contestants' CPU offers and can reach, and hiding AVX-512 from them."""

import os
import platform
import sys
from pathlib import Path

from measure import HERE, Column, Trials, median_rate, print_table, run

# glibc picks its own routines before any library is loaded.
GLIBC_WITHOUT_AVX512 = "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ,-AVX512CD"


def compile_c(name: str, scratch: Path, *flags: str) -> Path:
    run("cc", "-O2", *flags, HERE / f"{name}.c", "-o", scratch / name)
    return scratch / name


class Cpu:
    def __init__(self, threads: int, avx2: str | None, scratch: Path) -> None:
        self.threads = threads
        self.features: list[str] = []
        self.peaks: dict[str, float] = {}
        is_x86 = platform.machine() == "x86_64"
        if avx2 and not (is_x86 and platform.system() == "Linux"):
            raise SystemExit("--avx2 needs Linux on x86-64")
        probe = compile_c("peak", scratch, "-pthread") if is_x86 else None
        if avx2:
            level = [] if avx2 == "vnni" else ["-DHIDE_VNNI"]
            library = compile_c("hide_avx512", scratch, "-shared", "-fPIC", "-Wl,-z,initfirst", *level)
            # Only the processes that this one starts see these.
            os.environ.update(LD_PRELOAD=str(library), GLIBC_TUNABLES=GLIBC_WITHOUT_AVX512)
        if probe:
            found = run(probe, threads).report()
            self.features = [name for name, present in found["has"].items() if present]
            self.peaks = {kind: peak for kind, peak in found["peaks"].items() if peak}
        if avx2:
            self.check_hidden(["AVX2", "AVX-VNNI"] if avx2 == "vnni" else ["AVX2"])
        self.best_float = "bf16" if "bf16" in self.peaks else "f32"
        self.lacks_vnni = is_x86 and not any("VNNI" in feature for feature in self.features)

    def check_hidden(self, wanted: list[str]) -> None:
        if self.features != wanted:
            raise SystemExit(f"--avx2 should leave {wanted}, but a program here finds {self.features}")
        chosen = run(sys.executable, "-c", "import torch; print(torch.backends.cpu.get_cpu_capability())")
        if chosen.stdout.strip() != "AVX2":
            raise SystemExit(f"--avx2 did not take effect: PyTorch chose {chosen.stdout.strip()}")

    def share_of_peak(self, trials: Trials, operations: int) -> dict[str, Column]:
        """A contestant's name ends with its number type. `operations` are those of one token."""

        def share(name: str) -> str:
            peak = self.peaks.get(name.split()[-1])
            return f"{median_rate(trials[name]) * operations / peak:.0%}" if peak else ""

        return {f"Share of its type's peak, at {operations / 1e9:.2f} Gop a token": share}

    def print_peaks(self) -> None:
        amx = "has AMX, which these peaks leave out and a peer may use" if "AMX" in self.features else "shows no AMX"
        caption = f"Programs find: {', '.join(self.features) or 'no AVX2'}. The CPU {amx}. Threads: {self.threads}."
        rows = [[kind, f"{peak / 1e9:,.0f}"] for kind, peak in self.peaks.items()]
        print_table("The CPU's peak", caption, [["", "Gop/s"], *rows])
