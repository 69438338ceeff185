"""Named sets of labelled cases, to train on together or to evaluate apart."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from custom_components.common.errors import InputError
from custom_components.io.datasets.labelled import Item, find_labelled_cases, refuse_leaks, select_split
from custom_components.io.files import fingerprint
from custom_components.io.studies.cases import Survey, join_pairs
from custom_components.io.studies.description import CaseInput

Sets = Mapping[str, Mapping[str, Any]]
_KEYS = (
    *("dataset_dir", "data_list", "split_file", "folds", "fold", "file_pattern"),
    *("label_coding", "labelled", "weight"),
)


def find_cohorts(cohorts: Sets, defaults: Mapping[str, Any]) -> list[Item]:
    """List the labelled cases of several data sets, each with its ``cohort``, ``label_coding`` and ``weight``.

    Args:
        cohorts: each one's settings, where they differ from ``defaults``. ``weight``, 1 unless given, is how often
            an epoch shows each of its slices, relative to the others'. ``labelled`` names the structures that were
            drawn, for the cases that do not say so themselves.
        defaults: the arguments of :func:`find_labelled_cases`, with ``label_coding``.
    """
    cases = []
    for name, prefix, settings in _each(cohorts, defaults, _KEYS):
        own = {
            "cohort": name,
            "label_coding": settings.pop("label_coding", "acdc"),
            "weight": settings.pop("weight", 1),
        }
        if type(own["weight"]) not in (int, float) or not 0.01 <= own["weight"] <= 100:
            raise InputError(f"The cohort {name} has the weight {own['weight']!r}; give a number from 0.01 to 100.")
        cases += [{**case, **own, "case": prefix + case["case"]} for case in _found(find_labelled_cases, **settings)]
    refuse_leaks(cases)
    return cases


def find_test_sets(
    test_sets: Sets, defaults: Mapping[str, Any], find: Callable[..., list[Item]] = find_labelled_cases
) -> Survey:
    """List the cases of each set. With several sets, a case's name starts with its set's.

    Args:
        test_sets: each set's settings, where they differ from ``defaults``.
        defaults: the arguments of :func:`find_labelled_cases`, with ``split`` and ``label_coding``. A set may also
            give a ``contrast`` for ``SimulateContrastd``.
        find: lists one set's cases.
    """
    cases = []
    for order, (name, prefix, settings) in enumerate(_each(test_sets, defaults, (*_KEYS, "split", "contrast"))):
        split, coding, contrast, _ = (
            settings.pop(key, None) for key in ("split", "label_coding", "contrast", "weight")
        )
        entries = select_split(_found(find, **settings), split)
        own = [CaseInput.of({**entry, "label_coding": coding, "contrast": contrast}) for entry in entries]
        join_pairs(own)
        for case, entry in zip(own, entries, strict=True):
            details, case.name = case.details, prefix + case.name
            details.patient_id = fingerprint(name, entry["patient"])
            if details.pair:
                details.pair, details.pair_id = prefix + details.pair, fingerprint(name, details.pair_id)
            # A list that names the phases may hold each ventricle's ED and ES in files of their own.
            details.beat = entry["patient"] if entry.get("phase") else None
            details.test_set, details.test_set_order = name, order
        cases += own
    return Survey(cases)


def _found(find: Callable[..., list[Item]], labelled: str | None = None, **settings: Any) -> list[Item]:
    """A mask from an output folder, which has a ``mask_coding``, holds every structure."""
    drawn = {"labelled": labelled.replace("-", "_")} if labelled else {}
    return [case if case.get("labelled") or "mask_coding" in case else case | drawn for case in find(**settings)]


def _each(sets: Sets, defaults: Mapping[str, Any], keys: tuple[str, ...]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Give each set's name, what leads its cases' names, and its settings."""
    for name, own in sets.items():
        if not re.fullmatch(r"\w[\w\-]*", name):
            raise InputError(f"The set {name!r} needs a name of letters, digits, _ and -.")
        if unknown := own.keys() - set(keys):
            raise InputError(f"The set {name} has the setting {min(unknown)}; it may have {', '.join(keys)}.")
        yield name, f"{name}_" if len(sets) > 1 else "", {**defaults, **own}
