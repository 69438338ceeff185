"""The command's work from Python, kept in memory."""

import os
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from custom_components.anatomy.flags import Flag
from custom_components.api.images import as_scan
from custom_components.api.results import Results, SubjectResult
from custom_components.common.cores import sharing_cores
from custom_components.common.errors import InputError, describe
from custom_components.io.formats.reading import read_scan
from custom_components.io.store.record import Details, Record
from custom_components.io.studies.cases import Item
from custom_components.io.studies.kinds import SHORT_AXIS_CINE
from custom_components.measures.base import reasons
from custom_components.measures.case import Case, body_surface_area_m2
from custom_components.pipeline.bundles import BundleSet, plain_errors
from custom_components.pipeline.routing import bundle_by_anatomy, bundle_by_headers
from custom_components.pipeline.rows import join_pairs
from custom_components.reports.row import Row
from custom_components.reports.subjects import subjects_of


def analyse(source: object, *, bundle: object = None, affine: ArrayLike | None = None, **settings: Any) -> Results:
    """Segment and measure a study, and write nothing.

    Args:
        source: a file, folder or zip as ``cardiac-mr segment`` takes it, a nibabel image, a ``MetaTensor``, or an
            (X, Y, Z) or (X, Y, Z, frames) array.
        bundle: the one bundle to use, in place of the one that suits each series.
        affine: an array's, from indices to RAS millimetres.
        settings: any keys of the bundles' inference configs.

    Raises:
        InputError: if no case can be used. If some can, the others have the status ``failed``.
    """
    if isinstance(source, str | os.PathLike):
        if affine is not None:
            raise InputError("A file has its own geometry. Give affine only with an image in memory.")
        bundles = BundleSet({**settings, "dataset_dir": Path(source)}, bundle)
        items = bundles.part(bundles.first, "survey").cases
    else:
        bundles = BundleSet(settings, bundle)
        items = [{"case": "image", "image": None, "scan": as_scan(source, affine)}]
    analysis, rows, cases = bundles.part(bundles.first, "analysis"), [], {}
    for item in items:
        details = Details(**{field.name: item[field.name] for field in fields(Details) if field.name in item})
        details.pair_id = details.pair
        rows.append(row := Row(item["case"], Record(details=details)))
        try:
            with plain_errors(), sharing_cores():
                cases[row.name] = _case(bundles, item, row)
        except InputError as error:
            row.failure = describe(error)
    if not cases:
        raise InputError(rows[0].failure)
    join_pairs(rows, analysis)
    findings = [
        SubjectResult(subject, [cases[row.name] for row in subject.rows if row.name in cases], analysis)
        for subject in subjects_of(rows)
    ]
    return Results(findings, _main(findings, items))


def _case(bundles: BundleSet, item: Item, row: Row) -> Case:
    """Run a case through its bundle's own segmenter and analysis, and fill in its row."""
    scan, details = item.get("scan") or read_scan(item["image"]), row.record.details
    bundle, found = bundles.first if bundles.only else bundle_by_headers(item), None
    if bundle is None:
        bundle, found = bundle_by_anatomy(bundles, item, scan, partial(bundles.part(bundles.first, "segmenter"), item))
    found = found or bundles.part(bundle, "segmenter")(item, scan)
    analysis = bundles.part(bundle, "analysis")
    case = Case(
        row.name,
        scan,
        found.labels,
        analysis.labels,
        analysis.view,
        item["image"],
        bsa_m2=body_surface_area_m2(details.height_cm or scan.height_cm, details.weight_kg or scan.weight_kg),
        prediction=found,
        confidence=found.confidence,
        unsure=found.unsure,
        scar=found.scar,
        chosen_phases=(details.ed_frame, details.es_frame),
        flags=[Flag(text) for text in (*scan.flags, *found.flags)],
    )
    analysis.assess(case)
    row.record.bundle, row.record.view = bundle, analysis.view.name
    row.record.weights_sha256 = bundles.part(bundle, "pipeline").origin.weights_sha256
    row.values, row.flags, row.notes = case.values | {"mask": "model"}, list(case.flags), reasons(case.values)
    return case


def _main(findings: list[SubjectResult], items: list[Item]) -> SubjectResult | None:
    if len(findings) == 1:
        return findings[0]
    cines = [finding for finding in findings if finding.subject.rows[0].record.details.kind == SHORT_AXIS_CINE]
    return cines[0] if len(cines) == 1 and len({item.get("study") for item in items}) == 1 else None
