"""The label colour files for viewers."""

from collections.abc import Callable
from pathlib import Path

from custom_components.anatomy.labels import LabelSet
from custom_components.io.files import write_bytes


def write_colour_files(file: Callable[[str], Path], labels: LabelSet) -> None:
    """Write the label names and colours for ITK-SNAP and for 3D Slicer."""
    snap, slicer = ['0 0 0 0 0 0 0 "Clear Label"'], ["0 Background 0 0 0 0"]
    for value, _, title, colour in labels:
        numbers = " ".join(map(str, colour))
        snap.append(f'{value} {numbers} 1 1 1 "{title}"')
        slicer.append(f"{value} {title.replace(' ', '_')} {numbers} 255")
    for name, lines in (("labels_itksnap.txt", snap), ("labels_slicer.ctbl", slicer)):
        write_bytes(file(name), "\n".join([*lines, ""]).encode())
