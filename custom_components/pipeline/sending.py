"""A folder that holds what can be sent, and nothing else."""

import json
import unicodedata
from contextlib import suppress
from pathlib import Path

from custom_components.common.errors import InputError
from custom_components.common.grouping import group_by as grouped
from custom_components.io.files import write_bytes, writing
from custom_components.io.store.folder import OutputFolder
from custom_components.io.studies.layouts import unique_names
from custom_components.pipeline.cohort import refuse_unknown_grouping, write_tables
from custom_components.pipeline.recording import Recorder
from custom_components.reports.figures import write_figures
from custom_components.reports.page_content import files_shown
from custom_components.reports.pdf.patient import patient_pdf
from custom_components.reports.subjects import subjects_of
from custom_components.reports.tables import grouping

_LIST = ".report.json"
_LONGEST_NAME_BYTES = 150


def write_report(output_dir: Path, folder: Path, group_by: str | None = None) -> str:
    """Write the page with the files that it loads, the tables, the figures and a PDF for each patient.

    An earlier report in ``folder`` is replaced, so that a patient who has left the cohort leaves it too.
    """
    recorder = Recorder(source := OutputFolder(output_dir))
    if not (records := source.records()):
        raise InputError(f"{source.path} holds no case. Give the output folder of a segmentation.")
    refuse_unknown_grouping(group_by, [record.details for record in records.values()])
    _empty(folder)
    written: list[str] = []

    def file(name: str) -> Path:
        written.append(name)
        return folder / name

    try:
        with source.cohort_lock():
            group_by = group_by or source.state().group_by
            cohort = write_tables(file, recorder, group_by, recorder.current)[0]
            for row in cohort.rows:
                for path in map(source.case(row.name).file, files_shown(row)):
                    # A link in the folder, or a name in a record, could point anywhere.
                    if path.is_file() and path.resolve().parent == (source.path / row.name).resolve():
                        write_bytes(file(f"{row.name}/{path.name}"), path.read_bytes())
            subjects = subjects_of(cohort.rows)
            write_figures(file, subjects, cohort.columns, grouping(subjects, cohort.columns, group_by, "group")[1])
            patients = grouped(subjects, lambda subject: subject.patient_id)
            names = [_file_name(scans[0].patient) for scans in patients]
            for name, scans in zip(unique_names(list(map(Path, names))), patients, strict=True):
                write_bytes(file(f"patients/{name}.pdf"), patient_pdf(scans, cohort.columns, source))
    finally:
        write_bytes(folder / _LIST, json.dumps(written).encode())
    count = f"{len(patients)} patient{'s' * (len(patients) != 1)}"
    return f"Wrote the report of {count}. Send the whole of {folder}, and open its report.html."


def _file_name(patient: str) -> str:
    """Keep what any file system and mail program takes: letters, their marks, digits and hyphens.

    >>> _file_name("../Zoë 1/2")
    '___Zoë_1_2'
    """
    kept = "".join(one if one == "-" or unicodedata.category(one)[0] in "LMN" else "_" for one in patient)
    return kept.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore")


def _empty(folder: Path) -> None:
    """Remove an earlier report, unless the folder holds anything else, which would be sent with the new one."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file.")
    own = {_LIST}
    with suppress(OSError, ValueError):
        own.update(json.loads((folder / _LIST).read_bytes()))
    paths = sorted(folder.rglob("*"), reverse=True)
    files = {path for path in paths if not path.is_dir() or path.is_symlink()}
    if others := [
        path for path in files if path.relative_to(folder).as_posix() not in own and path.name != ".DS_Store"
    ]:
        raise InputError(f"{min(others)} is no part of a report. Move it, or choose a new folder for the report.")
    with writing(folder):
        for path in paths:
            path.unlink() if path in files else path.rmdir()
