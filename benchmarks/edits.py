"""The ways in which a photograph is edited on its way round the web."""

import io
import random

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps


def jpeg(image, quality=90):
    buffer = io.BytesIO()
    image.convert("RGB").save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def crop(image, share, rng):
    """Take `share` off the width and the height, unevenly between the two sides."""
    width, height = image.size
    left, top = (round(side * share * rng.uniform(0.25, 0.75)) for side in image.size)
    return image.crop(
        (left, top, left + round(width * (1 - share)), top + round(height * (1 - share)))
    )


def watermark(image, rng):
    """White text, half to fully opaque, anywhere in the frame: often across the face."""
    layer = Image.new("RGBA", image.size)
    font = ImageFont.load_default(max(9, image.height * rng.uniform(0.07, 0.13)))
    place = image.width * rng.uniform(0.02, 0.3), image.height * rng.uniform(0.1, 0.85)
    text = rng.choice(["stockphoto.com", "(c) News Agency", "SAMPLE 2004"])
    ImageDraw.Draw(layer).text(place, text, (255, 255, 255, rng.randint(128, 255)), font)
    return Image.alpha_composite(image.convert("RGBA"), layer)


def letterbox(image, rng):
    bar = round(image.height * rng.uniform(0.1, 0.25))
    return ImageOps.expand(image, rng.choice([(0, bar), (bar, 0)]), rng.choice(["black", "white"]))


EDITS = {
    "jpeg30": lambda image, rng: Image.open(io.BytesIO(jpeg(image, 30))),
    "half": lambda image, rng: image.resize((image.width // 2, image.height // 2), Image.LANCZOS),
    "crop10": lambda image, rng: crop(image, 0.1, rng),
    "crop20": lambda image, rng: crop(image, 0.2, rng),
    "mirror": lambda image, rng: ImageOps.mirror(image),
    "letterbox": letterbox,
    "grey": lambda image, rng: image.convert("L"),
    "brightness": lambda image, rng: ImageEnhance.Brightness(image).enhance(rng.choice([0.7, 1.3])),
    "watermark": watermark,
    "turn5": lambda image, rng: image.rotate(rng.choice([-5, 5]), Image.BILINEAR),
}


def sticker(image, rng):
    """A smiling yellow disc, anywhere but the very edge."""
    image, side = image.copy(), min(image.size) * rng.uniform(0.15, 0.28)
    x, y = (rng.uniform(0.05, 0.95) * (length - side) for length in image.size)
    draw = ImageDraw.Draw(image)
    draw.ellipse((x, y, x + side, y + side), (255, 210, 40), "black")
    draw.arc((x + 0.2 * side, y + 0.3 * side, x + 0.8 * side, y + 0.8 * side), 20, 160, "black", 2)
    for across in (0.3, 0.62):
        draw.ellipse(
            (x + across * side, y + 0.3 * side, x + (across + 0.1) * side, y + 0.42 * side), "black"
        )
    return image


def screenshot(image, rng):
    dark = rng.random() < 0.5
    screen, ink = (
        Image.new("RGB", (540, 1170), "#101010" if dark else "white"),
        "white" if dark else "black",
    )
    shown, top = ImageOps.contain(image, (540, 760), Image.BICUBIC), rng.randint(120, 260)
    screen.paste(shown, ((540 - shown.width) // 2, top))
    draw, font = ImageDraw.Draw(screen), ImageFont.load_default(22)
    for y, text in (
        (14, "9:41"),
        (top - 44, "somebody"),
        (top + shown.height + 20, "1,204 likes"),
        (top + shown.height + 56, "View all 38 comments"),
    ):
        draw.text((20, y), text, ink, font)
    draw.line((0, 1090, 540, 1090), "grey")
    return screen


def collage(image, rng):
    """One of three panels. The others are blown-up corners of it, so they bring no second face."""
    width, height = image.size
    sheet, gap = Image.new("RGB", (2 * width, height), "white"), rng.choice([0, 3, 6])
    on_left = rng.random() < 0.5
    for row, corner in enumerate([(0, 0.7, 0.25, 1), (0.75, 0.7, 1, 1)]):
        part = image.crop(np.multiply(corner, image.size * 2).round().tolist()).resize(
            (width - gap, height // 2 - gap)
        )
        sheet.paste(part, (width + gap if on_left else 0, row * (height // 2 + gap)))
    sheet.paste(image, (0 if on_left else width, 0))
    return sheet


def thumbnail(image, rng):
    small = image.resize((image.width // 3, image.height // 3), Image.LANCZOS)
    return small.resize((round(image.width * 1.6), round(image.height * 1.6)), Image.BICUBIC)


def _of_pixels(change):
    return lambda image, rng: Image.fromarray(change(np.asarray(image), rng))


def vignette(pixels, rng):
    rows, columns = np.ogrid[-1 : 1 : len(pixels) * 1j, -1 : 1 : pixels.shape[1] * 1j]
    light = (1 - rng.uniform(0.3, 0.5) * (rows**2 + columns**2)).clip(0.1)
    return (pixels * light[..., None]).astype(np.uint8)


def perspective(pixels, rng):
    size = pixels.shape[1::-1]
    corners = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]]) * np.float32(size)
    nudged = corners + np.float32(
        [[rng.uniform(-0.04, 0.04) * side for side in size] for _ in corners]
    )
    return cv2.warpPerspective(pixels, cv2.getPerspectiveTransform(corners, nudged), size)


def local_contrast(pixels, rng):
    lab = cv2.cvtColor(pixels, cv2.COLOR_RGB2LAB)
    lab[..., 0] = cv2.createCLAHE(rng.uniform(1.5, 3), (4, 4)).apply(lab[..., 0])
    return cv2.cvtColor(lab, cv2.COLOR_LAB2RGB)


def webp(image, rng):
    image.save(buffer := io.BytesIO(), "WEBP", quality=rng.randint(10, 30))
    return Image.open(buffer)


def stock_lines(image, rng):
    layer = Image.new("RGBA", image.size)
    draw, step = ImageDraw.Draw(layer), round(image.width * rng.uniform(0.2, 0.35))
    for x in range(-image.height, image.width + image.height, step):
        for slant in (1, -1):
            draw.line((x, 0, x + slant * image.height, image.height), (255, 255, 255, 110), 1)
    return Image.alpha_composite(image.convert("RGBA"), layer)


# Like those above, these have relatives among the random edits that the scorers were fitted on.
RELATED = {
    "sharpened": lambda image, rng: image.filter(ImageFilter.UnsharpMask(2, 200, 2)),
    "sticker": sticker,
    "enlarged thumbnail": thumbnail,
    "screenshot": screenshot,
    "collage": collage,
}
# Nothing was fitted or tuned on these.
HELD_OUT = {
    "vignette": _of_pixels(vignette),
    "perspective": _of_pixels(perspective),
    "local contrast": _of_pixels(local_contrast),
    "smoothed skin": _of_pixels(lambda pixels, rng: cv2.bilateralFilter(pixels, 9, 45, 5)),
    "motion blur": _of_pixels(lambda pixels, rng: cv2.blur(pixels, (max(3, len(pixels) // 40), 1))),
    "dithered palette": lambda image, rng: image.convert("P", palette=Image.WEB),
    "posterised": lambda image, rng: ImageOps.posterize(image, 3),
    "duotone": lambda image, rng: ImageOps.colorize(image.convert("L"), "#201040", "#ffd090"),
    "webp": webp,
    "stock lines": stock_lines,
}


def edited(path, names, rng: random.Random) -> bytes:
    """The file after each of the named edits, as a JPEG."""
    image = Image.open(path).convert("RGB")
    for name in names:
        source = image
        image = {**EDITS, **RELATED, **HELD_OUT}[name](image, rng).convert("RGB")
    return jpeg(source, 30) if name == "jpeg30" else jpeg(image)
