"""A JPEG without its metadata, and with every pixel as it was."""

from curate.errors import Unreadable
from curate.vision import colours, jpeg, metadata
from curate.vision.decode import open_image


def _is_plain(data: bytes) -> bool:
    """Whether every reader shows this JPEG as we do once its metadata is gone."""
    image = open_image(data)
    image.info.update(metadata.of_jpeg(data).items())
    upright = metadata.orientation(image)[0] == 1
    is_srgb = colours.transform(image.info.get("icc_profile")) is None
    return data.startswith(jpeg.START) and image.mode in ("RGB", "L") and upright and is_srgb


def _has_spare_bytes(picture: bytes) -> bool:
    """Whether the picture is whole without the last bytes of its scan, which then hold something else."""
    try:
        image = open_image(picture[:-16])
        image.draft("L", (1, 1))
        image.load()
    except (OSError, Unreadable):
        return False
    return True


def stripped(data: bytes, thorough: bool = False) -> bytes | None:
    """Without EXIF, XMP, comments, thumbnails, or a phone's video after the picture's end.

    None where the pixels must be encoded again: with no end marker, nothing shows where the picture
    stops and a camera's trailer starts. `thorough` also looks for a trailer before the marker.
    """
    if not _is_plain(data):
        return None
    parts = list(jpeg.segments(data))
    kinds = [part[1] for part in parts]
    is_closed = parts[-1] == jpeg.END and (
        jpeg.PROGRESSIVE in kinds or kinds.index(jpeg.SCAN) == len(kinds) - 2
    )
    kept = [
        b"\xff\xe0\0\x10" + part[4:16] + b"\0\0" if part[1] == 0xE0 else part  # No thumbnail.
        for part in parts
        if not jpeg.is_metadata(part) and part[1] != 0xE2  # A profile is sRGB, or of no use.
    ]
    picture = b"".join([jpeg.START, *kept])
    return None if not is_closed or (thorough and _has_spare_bytes(picture)) else picture
