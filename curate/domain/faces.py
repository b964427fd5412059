"""What a sample's `face_id` says."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

WHOLE_FRAME = "frame"  # The `face_id` of a sample with no detected face.
EYES = "eyes:"  # Starts that of a box that was drawn round the eyes alone.
# Starts the `face_id` of a face that only the full-resolution search of a frame detected.
SEARCH_PREFIX = "search:"
SAME_FACE_MIN_IOU = 0.4  # Two boxes in one frame with this intersection over union are one face.


def get_search_marker_id(rotation: int) -> str:
    """Return the `face_id` of the empty embedding that records a finished search at `rotation`."""
    return f"{SEARCH_PREFIX}@{rotation}"


def shows_face(rows: "pd.DataFrame") -> "pd.Series":
    """Eyes alone are no face: the recogniser cannot tell people by them."""
    return (rows["face_id"] != WHOLE_FRAME) & ~rows["face_id"].str.startswith(EYES)
