"""Any image's values as 8-bit sRGB."""

import functools
import io

import numpy as np
from PIL import Image, ImageCms

_DEPTHS = (1, 255, 1023, 4095, 16383, 65535)
_MODES = {"RGB": "RGB", "CMYK": "CMYK", "GRAY": "L"}  # Pillow's for each of ICC's spaces.


def in_eight_bits(image: Image.Image) -> Image.Image:
    """In a mode that can be reduced."""
    if image.mode.startswith(("I", "F")):
        # `convert` would clip these to white. The range is the least common depth that fits.
        values = np.nan_to_num(np.array(image, np.float32), copy=False)
        top = next((depth for depth in _DEPTHS if values.max() <= depth), values.max())
        values *= 255 / top
        values += 0.5
        return Image.fromarray(values.clip(0, 255, out=values).astype(np.uint8))
    if image.has_transparency_data:
        ground, image = Image.new("RGB", image.size, "white"), _as(image, "RGBA")
        ground.paste(image, mask=image)
        return ground
    return image if image.mode in ("L", "CMYK") else _as(image, "RGB")


def _as(image: Image.Image, mode: str) -> Image.Image:
    return image if image.mode == mode else image.convert(mode)


@functools.lru_cache(maxsize=16)
def transform(profile: bytes | None) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB itself, and for a profile that cannot be used."""
    try:
        theirs = ImageCms.ImageCmsProfile(io.BytesIO(profile or b""))
        if "srgb" in (theirs.profile.profile_description or "").lower():
            return None
        mode = _MODES[theirs.profile.xcolor_space.strip()]
        return ImageCms.buildTransform(theirs, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, KeyError, TypeError, UnicodeError, ImageCms.PyCMSError):
        return None


def as_rgb(image: Image.Image) -> Image.Image:
    return _as(image, "RGB")


def in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image | None:
    """None where the values are sRGB's already."""
    change = transform(profile) if profile else None
    if change is None or (change.input_mode != "RGB" and change.input_mode != image.mode):
        return None
    return (
        None
        if image.mode == "CMYK" != change.input_mode
        else change.apply(_as(image, change.input_mode))
    )
