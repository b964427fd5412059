"""Laying copies over each other, and which way up a photo lies."""

import io

import numpy as np
import pytest
from PIL import Image

from curate.vision import crops, models, packs
from curate.vision.compare import compare
from curate.vision.measure import Reading
from curate.vision.opencv import cv2
from curate.vision.register import Copy, blurred
from curate.vision.template import Template
from tests.helpers import encoded
from tests.project import photo
from tests.weights import weights


def texture(seed):
    return blurred(np.random.default_rng(seed).normal(size=(60, 80)).astype("f"), 2.5)


def read(data):
    reading = Reading(data, models.load(packs.named(str(weights()))))
    return reading, reading.find_faces()


@pytest.mark.parametrize("seed", range(20))
def test_a_template_finds_a_known_map_whatever_the_tone(seed):
    rng, ours = np.random.default_rng(seed), texture(seed)
    true = np.eye(2, 3) + rng.uniform(-1, 1, (2, 3)) * [0.02, 0.02, 1.5]
    theirs = 3 * cv2.warpAffine(ours, true, (80, 60), borderMode=cv2.BORDER_REFLECT) + 7
    mask = np.pad(np.ones((44, 64), np.uint8), 8)
    fit, found = Template(ours).fit(theirs, mask)
    points = np.array([[10.0, 10], [70, 10], [10, 50]])
    np.testing.assert_allclose(crops.moved(points, found), crops.moved(points, true), atol=0.1)
    assert 0.995 < fit <= 1


def test_a_template_fits_nothing_to_what_is_flat_hidden_or_unrelated():
    whole, flat = np.ones((60, 80), np.uint8), np.ones((60, 80), "f")
    assert Template(flat).fit(texture(0), whole) is None
    assert Template(texture(0)).fit(flat, whole) is None
    assert Template(texture(0)).fit(texture(0), 0 * whole) is None
    for seed in range(1, 20):
        found = Template(texture(0)).fit(texture(seed), whole)
        assert found is None or found[0] < 0.5


@pytest.mark.parametrize("first", [1, 3, 5])
def test_one_photo_is_known_whichever_face_each_copy_is_about(first):
    both = Image.new("RGB", (500, 250))
    for place in range(2):
        both.paste(Image.open(io.BytesIO(photo(first + place, 1))), (250 * place, 0))
    files = encoded(both), encoded(both.resize((400, 200)), quality=70)
    faces = [sorted(read(data)[1], key=lambda face: face["box_x"]) for data in files]
    result = compare(Copy.of(files[0], 0, faces[0][0]), Copy.of(files[1], 0, faces[1][-1]))
    assert result["match"] > 0.5 and not result["same_face"]


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_a_photo_is_set_upright_from_any_side(turn):
    for subject in range(1, 7):
        turned = Image.open(io.BytesIO(photo(subject, 2))).rotate(-turn, expand=True)
        assert read(encoded(turned, "PNG"))[0].rotation == turn
