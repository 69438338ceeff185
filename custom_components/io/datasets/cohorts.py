"""Named sets of labelled cases, to train on together or to evaluate apart."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from custom_components.common.errors import InputError
from custom_components.common.settings import as_bool
from custom_components.io.datasets.labelled import Item, find_labelled_cases, refuse_leaks, select_split
from custom_components.io.files import fingerprint
from custom_components.io.formats.reading import source_digest
from custom_components.io.studies.cases import Survey, join_pairs
from custom_components.io.studies.description import CaseInput
from custom_components.io.tables import read_table

Sets = Mapping[str, Mapping[str, Any]]
_KEYS = ("dataset_dir", "data_list", "split_file", "folds", "fold", "file_pattern", "label_coding", "labelled")
_OF_TRAINING = ("weight", "cut_stacks")
_HASH_DIGITS = 16


def find_cohorts(cohorts: Sets, defaults: Mapping[str, Any]) -> list[Item]:
    """List the labelled cases of several data sets, each with its ``cohort``, ``label_coding`` and ``weight``.

    Args:
        cohorts: each one's settings, where they differ from ``defaults``. ``weight``, 1 unless given, is how often
            an epoch shows each of its slices, relative to the others'. ``cut_stacks`` says that its stacks hold only
            the slices that were drawn. ``labelled`` names the structures that were drawn, for the cases that do not say
            so themselves.
        defaults: the arguments of :func:`find_labelled_cases`, with ``label_coding``.
    """
    cases = []
    for name, prefix, settings in _each(cohorts, defaults, (*_KEYS, *_OF_TRAINING)):
        own = {
            "cohort": name,
            "label_coding": settings.pop("label_coding", "acdc"),
            "weight": settings.pop("weight", 1),
            "cut_stacks": as_bool(settings.pop("cut_stacks", False), "cut_stacks"),
        }
        if type(own["weight"]) not in (int, float) or not 0.01 <= own["weight"] <= 100:
            raise InputError(f"The cohort {name} has the weight {own['weight']!r}; give a number from 0.01 to 100.")
        cases += [{**case, **own, "case": prefix + case["case"]} for case in _found(find_labelled_cases, **settings)]
    refuse_leaks(cases)
    return cases


def find_test_sets(
    test_sets: Sets,
    defaults: Mapping[str, Any],
    find: Callable[..., list[Item]] = find_labelled_cases,
    trained_on: Collection[str] = (),
) -> Survey:
    """List the cases of each set. With several sets, a case's name starts with its set's.

    Args:
        test_sets: each set's settings, where they differ from ``defaults``.
        defaults: the arguments of :func:`find_labelled_cases`, with ``split`` and ``label_coding``. A set may also
            give a ``contrast`` for ``SimulateContrastd``.
        find: lists one set's cases.
        trained_on: see :func:`known_patients`. Those patients are left out.
    """
    survey = Survey([])
    keys = (*_KEYS, *_OF_TRAINING, "split", "contrast")
    for order, (name, prefix, settings) in enumerate(_each(test_sets, defaults, keys)):
        own = {key: settings.pop(key, None) for key in ("label_coding", "contrast")}
        split, *_ = (settings.pop(key, None) for key in ("split", *_OF_TRAINING))
        entries = select_split(_found(find, **settings), split)
        if known := known_patients(entries, trained_on):
            survey.notes.append(f"Left out {len(known)} patients of {name}, on whom the weights were trained.")
        unseen = [entry | own for entry in entries if patient_of(entry) not in known]
        survey.cases += as_test_set(unseen, name, order, prefixed=bool(prefix))
    if not survey.cases:
        raise InputError("The weights were trained on every one of these patients, so none can be scored.")
    return replace(survey, left_out=list(survey.notes))


def own_list(data: Path) -> dict[str, Path]:
    """Give the setting ``data_list`` for a folder whose ``cases.csv`` is one, since that knows patients best."""
    with suppress(InputError):
        if (file := data / "cases.csv").is_file() and read_table(file, ("image", "label")):
            return {"data_list": file}
    return {}


def as_test_set(entries: Sequence[Item], name: str, order: int = 0, *, prefixed: bool = False) -> list[CaseInput]:
    """Describe labelled cases as the runner scores them."""
    cases = [CaseInput.of(entry) for entry in entries]
    join_pairs(cases)
    for case, entry in zip(cases, entries, strict=True):
        case.details.patient_id = fingerprint(patient_of(entry))
        # A list that names the phases may hold each ventricle's ED and ES in files of their own.
        case.details.beat = case.details.patient_id if entry.get("phase") else None
        join_test_set(case, name, order, prefixed=prefixed)
    return cases


def join_test_set(case: CaseInput, name: str, order: int, *, prefixed: bool) -> None:
    """Keep a case, its pair and its patient apart from those of other sets, which may have the same files."""
    details, prefix = case.details, f"{name}_" if prefixed else ""
    case.name, details.patient_id = prefix + case.name, fingerprint(name, details.patient_id)
    if details.pair:
        details.pair, details.pair_id = prefix + details.pair, fingerprint(name, details.pair_id)
    details.test_set, details.test_set_order, details.given_name = name, order, None


def patient_of(case: Item) -> tuple[str | None, str]:
    """Tell a patient from those of the same name in other cohorts."""
    return case.get("cohort"), case["patient"].casefold()


def image_hash(case: Item) -> str:
    """Give what a bundle may remember of an image that it was trained on."""
    return source_digest(case["image"])[:_HASH_DIGITS]


def known_patients(cases: Sequence[Item], trained_on: Collection[str]) -> set[tuple[str | None, str]]:
    """Give the patients of whom any image has its :func:`image_hash` in ``trained_on``."""
    return {patient_of(case) for case in cases if trained_on and image_hash(case) in trained_on}


def _found(find: Callable[..., list[Item]], labelled: str | None = None, **settings: Any) -> list[Item]:
    """A mask from an output folder, which has a ``mask_coding``, holds every structure."""
    drawn = {"labelled": labelled.replace("-", "_")} if labelled else {}
    return [case if case.get("labelled") or "mask_coding" in case else case | drawn for case in find(**settings)]


def _each(sets: Sets, defaults: Mapping[str, Any], keys: tuple[str, ...]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Give each set's name, the prefix of its cases' names, and its settings."""
    for name, own in sets.items():
        if not re.fullmatch(r"\w[\w\-]*", name):
            raise InputError(f"The set {name!r} needs a name of letters, digits, _ and -.")
        if unknown := own.keys() - set(keys):
            raise InputError(f"The set {name} has the setting {min(unknown)}; it may have {', '.join(keys)}.")
        yield name, f"{name}_" if len(sets) > 1 else "", {**defaults, **own}
