"""What a search finds, for the tests of the readers."""

from custom_components import find_cases
from custom_components.io.formats.reading import read_scan


def sources(folder, **settings):
    return [case.image for case in find_cases(folder, **settings).cases]


def kinds_found(folder, **settings):
    return [case.details.kind for case in find_cases(folder, **settings).cases]


def only_scan(folder, **settings):
    (source,) = sources(folder, **settings)
    return read_scan(source)
