"""From a heap of files and zips to studies."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from custom_components.common.errors import InputError
from custom_components.common.grouping import group_by
from custom_components.io.formats.archives import File, Member, Opener, is_zip, path_of, place_on_disk
from custom_components.io.formats.dicom.headers import DicomImage, UnusableImageError, opaque, read_frames
from custom_components.io.formats.dicom.stack import DicomStack, series_label
from custom_components.io.formats.quiet import quietly
from custom_components.io.studies import layouts
from custom_components.io.studies.assembly import LeftOut
from custom_components.io.studies.omissions import Omissions
from custom_components.io.studies.series_selection import DicomStudy
from custom_components.io.studies.uids import SPLIT_UIDS, by_subfolder, common_folder, group_studies


def find_studies(paths: Iterable[Path], omissions: Omissions) -> tuple[list[DicomStudy], list[tuple[Path, DicomStack]]]:
    """Give the studies and, as stacks with a problem, the folders and zips of which nothing could be read."""
    frames: list[DicomImage] = []
    damaged: dict[Path, str] = {}
    lost: dict[Path, DicomStack] = {}
    with quietly(), Opener() as opener:
        for path in paths:
            try:
                files: Iterable[File] = opener.members(path) if is_zip(path) else [path]
            except InputError as error:
                lost[path] = DicomStack([], f"A zip cannot be read: {error}.", place=path)
                continue
            for file in files:
                folder = path_of(file).parent
                try:
                    frames += _read(file, opener)
                except UnusableImageError as error:
                    omissions.count(folder, str(error))
                except Exception as error:  # pydicom raises many kinds, with header values in their messages
                    damaged[folder] = str(error) if isinstance(error, InputError) else "its header is damaged"
                    omissions.count(folder, damaged[folder])
    for folder in sorted(damaged.keys() - {frame.folder for frame in frames} if damaged else ()):
        lost[folder] = _unreadable(folder, f"A DICOM file cannot be read: {damaged[folder]}.")
    grouped, unclear = group_studies(frames)
    lost |= {folder: _unreadable(folder, SPLIT_UIDS) for folder in map(common_folder, unclear)}
    studies = []
    for same_ids in sorted(grouped, key=lambda study: study[0].study):
        for images, copy in _copies(same_ids):
            study = DicomStudy(common_folder(images), images, copy, frozenset(damaged))
            studies.append(study) if study.series else note_images(study.left_out, omissions)
    _name_after_zips(studies)
    return studies, list(lost.items())


def note_images(left_out: LeftOut, omissions: Omissions) -> None:
    """Count images by their folder and series."""
    for frames, why in left_out:
        for same in group_by(frames, lambda frame: (frame.folder, frame.series[0])):
            omissions.count(same[0].folder, why, f"images of {series_label(same)}", len(same))


def _read(file: File, opener: Opener) -> list[DicomImage]:
    if isinstance(file, Member) and (is_zip(file.path) or layouts.is_image(file.path)):
        raise UnusableImageError("only DICOM files are read from a zip, so unpack it")
    with opener.open(file) as content:
        return read_frames(file, content)


def _name_after_zips(studies: list[DicomStudy]) -> None:
    """The folders in a zip are seldom worth a name, unless they tell its studies apart."""
    places = Counter(study.place for study in studies)
    for study in studies:
        if places[study.place] == 1:
            study.folder = study.place


def _unreadable(folder: Path, problem: str) -> DicomStack:
    place = place_on_disk(folder)
    inside = folder.relative_to(place).as_posix()
    return DicomStack([], problem, identity=inside if folder == place else opaque(inside), place=place)


def _copies(study: list[DicomImage], copy: str = "") -> Iterator[tuple[list[DicomImage], str]]:
    """Split a study whose folders each hold a stack with the same numbering, and give those inside a zip a key.

    They are either copies, or patients to whom an anonymiser gave the same identifiers.
    """
    common, folders = common_folder(study), by_subfolder(study)
    numberings = [{(frame.series[0], frame.instance) for frame in frames} for frames in folders]
    stacks = all(len({frame.position for frame in frames}) >= 3 for frames in folders)
    if len(folders) > 1 and stacks and all(numbering & numberings[0] for numbering in numberings):
        for frames in folders:
            name = frames[0].folder.relative_to(common).parts[:1]
            yield from _copies(frames, "" if os.path.isdir(common) else f"{copy}/{opaque(name)}")
    else:
        yield study, copy
