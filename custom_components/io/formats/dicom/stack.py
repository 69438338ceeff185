"""The images of one acquisition, in order."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from custom_components.io.formats.archives import File
from custom_components.io.formats.dicom.headers import DicomImage


@dataclass(frozen=True)
class DicomStack:
    """Images by position, then time. A slice that was acquired with other phases gives its nearest to each frame.

    Attributes:
        problem: why they cannot be read as one array.
        model: the image whose matrix and orientation the array takes. By default the first.
        beats: False if the headers show that the frames are not cardiac phases.
        identity: tells it from the other stacks in its folder, and stays when files are added.
        place: the folder or zip of a stack without images.
    """

    slices: list[list[DicomImage]]
    problem: str | None = None
    flags: tuple[str, ...] = ()
    model: DicomImage | None = None
    beats: bool = True
    identity: str = ""
    place: Path | None = None

    @property
    def frames(self) -> list[DicomImage]:
        """Every image."""
        return [frame for frames in self.slices for frame in frames]

    @property
    def files(self) -> list[File]:
        """Every file, once."""
        return list(dict.fromkeys(frame.file for frame in self.frames))

    @property
    def reference(self) -> DicomImage:
        """The image whose matrix and orientation the array takes."""
        return self.model or self.slices[0][0]

    @property
    def positions_mm(self) -> np.ndarray:
        """Where the slices lie along their normal."""
        return np.array([frames[0].position for frames in self.slices]) @ self.reference.normal

    def __str__(self) -> str:
        if not self.slices:
            return f"DICOM: {self.problem}"
        return f"DICOM {series_label(self.frames)}: {self.size}"

    @property
    def size(self) -> str:
        """The numbers of slices and frames, in words."""
        counts = {"slice": len(self.slices), "frame": len(self.slices[0])}
        return ", ".join(f"{count} {noun}{'s' * (count != 1)}" for noun, count in counts.items())


def series_label(frames: Iterable[DicomImage]) -> str:
    """Name images by their series numbers, as in ``series 3, 10-21``. Descriptions can hold a name."""
    numbers = sorted({int(frame.series[0]) for frame in frames})
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    return "series " + ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs)
