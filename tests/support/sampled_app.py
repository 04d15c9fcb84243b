"""The simulator's model program as a real Mach-O, and its truth."""

import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

from support.programs import ROOT
from support.simulator import Simulator


@dataclass(frozen=True)
class Build:
    folder: Path

    @classmethod
    def make(cls, folder: Path, number: int = 1) -> "Build":
        """Each `number` has a UUID and addresses of its own."""
        subprocess.run([ROOT / "fixtures/program/build.sh", folder, str(number)], check=True)
        return cls(folder)

    @property
    def layout(self) -> Path:
        return self.folder / "Fixture.layout"

    @property
    def dsym(self) -> Path:
        return self.folder / "Fixture.app.dSYM"

    @property
    def dwarf(self) -> Path:
        return self.dsym / "Contents/Resources/DWARF/Fixture"

    @property
    def uuid(self) -> str:
        return str(UUID(self.layout.read_text().split()[0])).upper()


def model_name(name: str) -> str:
    """A Swift function's name depends on which demangler the machine has."""
    return "FeedCell.layoutSubviews" if "layoutSubviews" in name else name


def true_self_ms(simulator: Simulator, processes: int = 1) -> Counter[str]:
    """Each function's self time, once that many processes or samplings have ended."""
    times: Counter[str] = Counter()
    for profile in simulator.wait_for("profile", processes):
        times.update({each["name"]: each["self_ms"] for each in profile["functions"]})
    return +times


def shares(times: dict[str, float]) -> dict[str, float]:
    """In percent. A system call that is under way at the end leaves a few samples with no stack."""
    kept = {name: ms for name, ms in times.items() if ms > (5 if name == "[no stack]" else 0)}
    return {model_name(name): 100 * ms / sum(kept.values()) for name, ms in kept.items()}
