"""Short texts as grey levels, for the pictures."""

from functools import cache, lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont


@lru_cache(maxsize=1024)
def lettering(text: str, *, smooth: bool = True) -> np.ndarray:
    """Give (rows, columns) from 0 to 255. Smooth letters have greys at their edges, which suit white paper only."""
    if len(text) > 1 and not smooth:
        letters = [lettering(letter, smooth=False) for letter in text]
        return np.hstack([letter[:, 1:5] if own == "." else letter for own, letter in zip(text, letters, strict=True)])
    picture = Image.new("L", (int(_font(smooth).getlength(text)), 15 if smooth else 11))
    ImageDraw.Draw(picture).text((0, 0), text, fill=255, font=_font(smooth))
    return np.array(picture)


@cache
def _font(smooth: bool) -> ImageFont.ImageFont | ImageFont.FreeTypeFont:
    return ImageFont.load_default(12) if smooth else ImageFont.load_default_imagefont()
