"""Something that a reader should look at."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Flag:
    """Plain words, and where to look.

    Attributes:
        slice, frame: indices into the file's array, from 0.
        withholds: the numbers that cannot be given: ``all``, or those that need a heartbeat.
        check: the class that raised it.
    """

    text: str
    slice: int | None = None
    frame: int | None = None
    withholds: Literal["all", "beat"] | None = None
    check: str = ""


# Users' own checks know it by this name too.
Doubt = Flag
