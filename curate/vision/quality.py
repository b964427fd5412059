"""How usable a face is. No measure looks at how dark the skin is or at what covers the mouth."""

import numpy as np

from curate.vision.crops import ARCFACE, Points, moved, similarity
from curate.vision.opencv import Pixels, cv2

EYES = np.s_[36:68, 24:88]  # In the aligned crop.


def sharpness(patch: Pixels) -> float:
    """Fine detail as a share of coarse detail, so that contrast cancels out."""
    values = patch.astype(np.float32)
    near, mid, far = (cv2.GaussianBlur(values, (0, 0), sigma) for sigma in (0.7, 1.4, 2.8))
    return float(min(1.0, (near - mid).std() / ((mid - far).std() + 1e-3)))


def exposure(frame: Pixels, eyes: Pixels) -> float:
    """A well-exposed frame has highlights somewhere, whoever is in it."""
    counts = np.bincount(frame[::2, ::2].ravel(), minlength=256).cumsum()
    highlights = np.searchsorted(counts, 0.998 * counts[-1])
    return float(np.clip(min((highlights - 40) / 110, 1.4 - 2 * (eyes > 249).mean()), 0, 1))


def cut_off(box: Points, frame: Points) -> float:
    inside = (np.minimum(box[:2] + box[2:], frame) - box[:2].clip(0)).clip(0)
    return float(1 - inside.prod() / box[2:].prod())


def yaw(landmarks: Points) -> float:
    """From how far the nose has left the middle of the eyes, relative to their distance."""
    left, right, nose = moved(landmarks, similarity(landmarks, ARCFACE))[:3, 0]
    return float(np.degrees(np.arctan2(nose - (left + right) / 2, 0.55 * abs(right - left))))
