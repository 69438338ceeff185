"""Finding the studies among images whose study UIDs an anonymiser may have made anew for each file or series."""

import os
from collections import Counter
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

import numpy as np

from custom_components.common.grouping import group_by
from custom_components.io.formats.dicom.headers import DicomImage, opaque
from custom_components.io.studies.substacks import STACK_SLICES

Images = list[DicomImage]
SPLIT_UIDS = (
    "The files of one stack have different study UIDs, and their other headers do not show that they are one "
    "examination of one patient. Anonymise the study again so that its files keep one StudyInstanceUID and one "
    "PatientID, or give each examination a folder of its own."
)
_ON_A_LINE_MM = 5.0


def group_studies(images: Images) -> tuple[list[Images], list[Images]]:
    """Give the studies, and the heaps of images whose UIDs are split and which cannot safely be joined.

    Pieces are joined only if they name the same patient and visit, and no two of their images have the same numbers.
    """
    studies, unclear = [], []
    for pieces in group_by(group_by(images, attrgetter("study")), lambda piece: piece[0].visit):
        torn = _torn(pieces)
        loose = [piece for piece in pieces if torn and (piece[0].study in torn or not _holds_stack(piece))]
        taken = {piece[0].study for piece in loose}
        studies += [piece for piece in pieces if piece[0].study not in taken]
        for heap in _by_examination([image for piece in loose for image in piece]) if loose else ():
            if _numbers_repeat(heap):
                unclear.append(heap)
            else:
                key = opaque((heap[0].visit.key, min(image.position for image in heap)))
                studies.append([replace(image, study=key) for image in heap])
    # An anonymiser that gives each file its own patient too leaves nothing by which to join them.
    for slivers in group_by((study for study in studies if not _holds_stack(study)), lambda study: study[0].folder):
        heap = [image for study in slivers for image in study]
        if not _numbers_repeat(heap) and _torn(slivers):
            unclear.append(heap)
    refused = {image for heap in unclear for image in heap}
    return [study for study in studies if study[0] not in refused], unclear


def common_folder(images: Images) -> Path:
    """Give the deepest folder that holds them all."""
    return Path(os.path.commonpath({image.folder for image in images}))


def by_subfolder(images: Images) -> list[Images]:
    """Group images by the first folder in which their paths differ."""
    depth = len(common_folder(images).parts)
    return group_by(images, lambda image: image.folder.parts[depth : depth + 1])


def _torn(pieces: list[Images]) -> set[str]:
    """Give the studies that share a stack: each holds a slice or two of it, or other images of the same series."""
    torn: set[str] = set()
    for line in _lines([image for piece in pieces for image in piece]) if len(pieces) > 1 else ():
        slivers = [part for part in group_by(line, attrgetter("study")) if not _holds_stack(part)]
        if len(slivers) >= STACK_SLICES:
            torn.update(part[0].study for part in slivers)
        for series in group_by(line, lambda image: image.series[0]):
            owners = {image.study for image in series}
            if len(owners) > 1 and not _numbers_repeat(series):
                torn |= owners
    return torn


def _lines(images: Images) -> list[Images]:
    """Group images of one sequence and matrix whose origins lie one above another."""
    lines: list[Images] = []
    for alike in group_by(images, lambda image: (image.traits, image.shape, image.pixel_mm, _plane(image))):
        offsets_mm = np.cross([image.position for image in alike], alike[0].normal)
        left = np.arange(len(alike))
        while left.size:
            near = np.linalg.norm(offsets_mm[left] - offsets_mm[left[0]], axis=1) < _ON_A_LINE_MM
            lines.append([alike[index] for index in left[near]])
            left = left[~near]
    return lines


def _plane(image: DicomImage) -> tuple[float, ...]:
    return tuple(round(cosine, 3) for cosine in image.orientation)


def _by_examination(images: Images) -> list[Images]:
    """Part folders that may not be one examination's: they repeat each other's numbers, or each holds a cine."""
    folders = by_subfolder(images)
    may_be_patients = not images[0].visit.timed and sum(map(_holds_cine, folders)) > 1
    if len(folders) > 1 and (_numbers_repeat(images) or may_be_patients):
        parted = [heap for folder in folders for heap in _by_examination(folder)]
        if any(map(_holds_stack, parted)):
            return parted
    return [images]


def _numbers_repeat(images: Images) -> bool:
    """Tell whether two images, other than copies of one file, have one series number and one instance number."""
    numbers = {(image.series[0], image.instance, image.instance_uid, image.position) for image in images}
    return len({number[:2] for number in numbers}) < len(numbers)


def _holds_stack(images: Images) -> bool:
    return len({image.position for image in images}) >= STACK_SLICES


def _holds_cine(images: Images) -> bool:
    return sum(count > 1 for count in Counter(image.position for image in images).values()) >= STACK_SLICES
