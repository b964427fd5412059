"""Edits with random settings, on which the scorers of copies are fitted. No figure comes from them."""

import io
import math

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

_FILTERS = [Image.LANCZOS, Image.BICUBIC, Image.BILINEAR, Image.BOX]


def _colour(rng):
    return rng.choice([(0, 0, 0), (255, 255, 255), tuple(rng.randbytes(3))])


def _between(rng, low, high):
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def scaled(image, factor, rng):
    size = tuple(max(24, round(side * factor)) for side in image.size)
    if rng.random() < 0.3:  # OpenCV's default does not average, and so aliases.
        return Image.fromarray(cv2.resize(np.asarray(image), size))
    return image.resize(size, Image.NEAREST if rng.random() < 0.05 else rng.choice(_FILTERS))


def saved(image, rng, least=25):
    buffer = io.BytesIO()
    if rng.random() < 0.15:
        image.save(buffer, "PNG", compress_level=1)
    else:
        image.save(
            buffer, "JPEG", quality=rng.choice([rng.randint(least, 95), rng.randint(75, 95)])
        )
    return buffer.getvalue()


def _crop(image, rng, _):
    cuts = [rng.uniform(0, 0.2) * (rng.random() < 0.8) for _ in range(4)]
    width, height = image.size
    return image.crop(
        (width * cuts[0], height * cuts[1], width * (1 - cuts[2]), height * (1 - cuts[3]))
    )


def _turn(image, rng, _):
    return image.rotate(
        rng.uniform(-12, 12), rng.choice(_FILTERS[1:3]), rng.random() < 0.3, fillcolor=_colour(rng)
    )


def _stretch(image, rng, _):
    return image.resize(
        (round(image.width * _between(rng, 0.75, 1.33)), image.height), Image.BICUBIC
    )


def _enlarge(image, rng, _):
    small = scaled(image, _between(rng, 0.25, 1), rng)
    small = Image.open(io.BytesIO(saved(small, rng, 50)))
    return scaled(small, image.width / small.width * rng.choice([1, _between(rng, 0.8, 2.5)]), rng)


def _sharpen(image, rng, _):
    return image.filter(ImageFilter.UnsharpMask(_between(rng, 0.7, 4), rng.randint(50, 300), 0))


def _noise(image, rng, _):
    shape = (image.height, image.width, rng.choice([1, 3]))
    noise = np.random.default_rng(rng.getrandbits(32)).normal(0, _between(rng, 2, 14), shape)
    return Image.fromarray((np.asarray(image) + noise).clip(0, 255).astype(np.uint8))


def _tone(image, rng, _):
    gamma = _between(rng, 0.6, 1.6)
    curves = [(rng.uniform(0.85, 1.2), gamma * _between(rng, 0.75, 1.33)) for _ in range(3)]
    image = image.point(
        [min(255, 255 * gain * (v / 255) ** power) for gain, power in curves for v in range(256)]
    )
    kind = rng.choice([ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color])
    return kind(image).enhance(_between(rng, 0.65, 1.45))


def _overlay(image, rng, others):
    layer, (width, height) = Image.new("RGBA", image.size), image.size
    draw, ink = ImageDraw.Draw(layer), (*_colour(rng), rng.choice([255, rng.randint(80, 255)]))
    for _ in range(rng.choice([1, 1, 2, 4])):
        x, y = rng.uniform(0.05, 0.75) * width, rng.uniform(0.05, 0.85) * height
        box = [
            int(v)
            for v in (
                x,
                y,
                x + 2 + rng.uniform(0.05, 0.3) * width,
                y + 2 + rng.uniform(0.05, 0.25) * height,
            )
        ]
        kind = rng.choice(["text", "text", "shape", "line", "picture"])
        if kind == "text":
            text = "".join(rng.choices("abcdefghABCDEFGH.w0123 ", k=rng.randint(4, 16)))
            draw.text(
                (x / 2, y),
                text,
                ink,
                ImageFont.load_default(max(8, height * rng.uniform(0.05, 0.14))),
            )
        elif kind == "shape":
            rng.choice([draw.ellipse, draw.rectangle])(box, ink)
        elif kind == "line":
            draw.rectangle(
                [box[0] // 2, box[1] // 2, box[2] * 1.3, box[3] * 1.3], None, ink, rng.randint(1, 3)
            )
        else:
            other = Image.open(rng.choice(others)).convert("RGB").rotate(90)
            layer.paste(other.resize((box[2] - box[0], box[3] - box[1])), box[:2])
    return Image.alpha_composite(image.convert("RGBA"), layer)


def _canvas(image, rng, others):
    """On a larger ground: plain, written on, or made of other pictures."""
    margins = [
        round(side * _between(rng, 0.03, 1)) * (rng.random() < 0.65) for side in image.size * 2
    ]
    margins[rng.randrange(4)] += 6
    size = image.width + margins[0] + margins[2], image.height + margins[1] + margins[3]
    ground = Image.new("RGB", size, _colour(rng))
    if rng.random() < 0.4:
        ground = (
            Image.open(rng.choice(others)).convert("RGB").rotate(180).resize(size, Image.BICUBIC)
        )
    for _ in range(rng.choice([0, 0, 1, 3])):
        ground = _overlay(ground, rng, others).convert("RGB")
    ground.paste(image, margins[:2])
    return scaled(ground, rng.choice([1, _between(rng, 0.6, 2.5)]), rng)


def _cut_out(image, rng, others):
    mask, (width, height) = Image.new("L", image.size), image.size
    across, up = rng.uniform(0.05, 0.3), rng.uniform(0, 0.2)
    ImageDraw.Draw(mask).ellipse(
        [width * across, height * up, width * (1 - across), height * rng.uniform(0.85, 1.4)], 255
    )
    ground = Image.new("RGB", image.size, _colour(rng))
    if rng.random() < 0.4:
        ground = Image.open(rng.choice(others)).convert("RGB").rotate(180).resize(image.size)
    return Image.composite(image, ground, mask)


EDITS = [
    *(
        _crop,
        _crop,
        _turn,
        _stretch,
        _enlarge,
        _enlarge,
        _sharpen,
        _noise,
        _tone,
        _overlay,
        _overlay,
    ),
    *(_canvas, _canvas, _cut_out, _tone),
    *[lambda image, rng, _: scaled(image, _between(rng, 0.25, 0.95), rng)] * 3,
    lambda image, rng, _: image.filter(ImageFilter.GaussianBlur(_between(rng, 0.5, 2))),
    lambda image, rng, _: ImageOps.mirror(image),
    lambda image, rng, _: image.convert("L"),
    lambda image, rng, _: Image.open(io.BytesIO(saved(image, rng, 15))),
]


def edited(image, rng, others, count):
    for edit in rng.choices(EDITS, k=count):
        image = edit(image, rng, others).convert("RGB")
    return image


def tight(image, box, rng):
    """The face alone, as the makers of a dataset would cut it. `box` is in fractions."""
    x, y, width, height = np.multiply(box, image.size * 2)
    half = max(width, height) * rng.uniform(0.45, 0.7)
    x, y = x + width * rng.uniform(0.42, 0.58), y + height * rng.uniform(0.42, 0.58)
    face = image.crop(
        (
            max(0, x - half),
            max(0, y - half),
            min(image.width, x + half),
            min(image.height, y + half),
        )
    )
    return scaled(face, rng.randint(48, 128) / face.width, rng)


def reframed(image, rng):
    for edit in (_crop, _tone):
        image = edit(image, rng, None) if rng.random() < 0.4 else image
    return image


def retouched(image, box, rng):
    """Changed in ways that leave the face where it is."""
    for edit in rng.choices([_tone, _tone, _tone, _sharpen, _noise], k=rng.choice([0, 1, 1, 2])):
        image = edit(image, rng, None)
    if rng.random() < 0.2:
        x, y, width, height = np.multiply(box, image.size * 2)
        mask, spare = Image.new("L", image.size), rng.uniform(0, 0.12) * width
        ImageDraw.Draw(mask).ellipse(
            [x - spare, y - 0.3 * height, x + width + spare, y + height + spare], 255
        )
        image = Image.composite(image, Image.new("RGB", image.size, _colour(rng)), mask)
    if rng.random() < 0.4:
        small = Image.open(io.BytesIO(saved(scaled(image, _between(rng, 0.4, 1), rng), rng, 40)))
        image = small.convert("RGB")
    return image


def moved(image, box, rng):
    """A made-up second shot: the head has shifted and turned a little, and the face has moved."""
    x, y, width, height = np.multiply(box, image.size * 2)
    rows, columns = np.indices(image.size[::-1], np.float32)
    sources = [columns.copy(), rows.copy()]
    parts = [(0.5, 0.45, 0.6, 0.06), (0.5, 0.55, 0.25, 0.05)]
    parts += [
        (across, down, 0.1, 0.035)
        for across, down in ((0.3, 0.4), (0.7, 0.4), (0.35, 0.78), (0.65, 0.78))
    ]
    for across, down, reach, most in parts:
        distance = (columns - x - across * width) ** 2 + (rows - y - down * height) ** 2
        bump, angle = np.exp(-distance / np.float32(2 * (reach * width) ** 2)), rng.uniform(0, 6.3)
        for source, share in zip(sources, (math.cos(angle), math.sin(angle)), strict=True):
            source += bump * np.float32(share * width * most * rng.uniform(0.5, 1))
    pixels = cv2.remap(np.asarray(image), *sources, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    return Image.fromarray(pixels)
