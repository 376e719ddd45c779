"""Decode an image to the RGB pixels that a viewer shows."""

import contextlib
import functools
import io
import sys
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from embedstore import limits
from embedstore.errors import EmbedstoreError, LimitError, MediaError, import_extra
from embedstore.media.files import mime_type, undecodable
from embedstore.media.ranges import Range, stated_range

BACKGROUND = "white"  # behind transparent pixels

# JPEG's own downscaling is coarser than a backbone's. Going all the way to `min_side` took the cosine with a full
# decode down to 0.98 on sharp photos; leaving the last step to the backbone keeps it above 0.99.
_DRAFT_MARGIN = 1.4

_SENSOR_BITS = (8, 10, 12, 14, 16)

# Only these decoders ever see a user's bytes. Pillow has others, and the one for EPS runs Ghostscript.
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "TIFF", "BMP", "AVIF", "JPEG2000", "PPM")
_DEEP_FORMATS = ("PNG", "TIFF", "JPEG2000")  # a PPM states its own range

# Pillow's own limit is below what cameras make, and can only be set for the whole process.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, limits.MAX_PIXELS)


def decode_image(data: bytes, min_side: int | None = None) -> Image.Image:
    """The first frame, upright, in 8-bit RGB."""
    formats = _heif_formats() if mime_type(data) == "image/heic" else _FORMATS
    try:
        image = Image.open(io.BytesIO(data), formats=formats)
        if image.width * image.height > limits.MAX_PIXELS:
            raise Image.DecompressionBombError
        if min_side:
            image.draft(None, (round(min_side * _DRAFT_MARGIN),) * 2)
        if image.format == "PNG" and image.mode == "L" and "transparency" in image.info:
            _scale_transparent_grey(image, bits=data[24])
        is_deep_colour, span = _is_deep_colour(image), stated_range(data)
        image.load()
        rgb = _to_rgb(_deep_colour(image, data, span) if is_deep_colour else image, span)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise LimitError(f"The image has more than {limits.MAX_PIXELS:,} pixels. Scale it down or tile it.") from None
    except UnidentifiedImageError as error:
        raise undecodable(data, "image", "its header cannot be read") from error
    except MemoryError:
        raise
    except Exception as error:  # Pillow's decoders raise a dozen kinds of error for damaged files
        raise undecodable(data, "image", error) from error
    stored = image.copy() if rgb is image and _orientation(image) > 1 else image  # `rgb` is turned in place
    shown = _upright(rgb, image)
    if stored is not shown and not (is_deep_colour or image.mode.startswith(("I", "F"))):
        vars(shown)["stored"] = stored  # a crop or a copy does not carry it along
    return shown


def as_stored(image: Image.Image, *, upright: bool = False) -> Image.Image:
    """What `Image.open(file).convert("RGB")` gives for a decoded picture: not turned, and with no alpha or profile.

    A picture of more than 8 bits keeps its scaling, since that call would clip it to white.
    """
    stored = vars(image).get("stored")
    if stored is None:
        return image
    plain = stored.convert("RGBA").convert("RGB") if stored.has_transparency_data else stored.convert("RGB")
    return _upright(plain, stored) if upright else plain


def _orientation(image: Image.Image) -> int:
    with contextlib.suppress(Exception):
        return int(image.getexif()[ExifTags.Base.Orientation])
    return 1


def is_deep(file: str | bytes) -> bool:
    """Whether a picture has more than 8 bits a channel, by its header. One that cannot be read has not."""
    with (
        contextlib.suppress(Exception),
        Image.open(io.BytesIO(file) if isinstance(file, bytes) else file, formats=_DEEP_FORMATS) as image,
    ):
        return image.mode.startswith(("I", "F")) or _is_deep_colour(image)
    return False


def own_range(data: bytes) -> Range | None:
    """The range that a deep picture would have if it were alone. None for one that cannot be decoded."""
    with contextlib.suppress(Exception):  # `decode_image` goes on to say why
        image = Image.open(io.BytesIO(data), formats=_DEEP_FORMATS)
        if image.width * image.height <= limits.MAX_PIXELS:
            if _is_deep_colour(image):
                return 0, _white(image, _sixteen_bits(image, data)[..., :3].max())
            return _grey_range(image, np.asarray(image, np.float32))
    return None


def _is_deep_colour(image: ImageFile.ImageFile) -> bool:
    """Ask before it is loaded."""
    deep = any(";16" in str(tile.args) for tile in image.tile[:1])
    return deep and image.mode in ("RGB", "RGBA") and image.format in ("PNG", "TIFF")


@functools.cache
def _heif_formats() -> tuple[str, ...]:
    try:
        import_extra("pillow_heif", "heic", "Reading HEIC").register_heif_opener()
    except EmbedstoreError as error:
        raise MediaError(str(error)) from error
    return ("HEIF",)


def _scale_transparent_grey(image: Image.Image, bits: int) -> None:
    """Pillow widens 2- and 4-bit grey to 8 bits, but not the value that marks a pixel as transparent."""
    if image.info["transparency"] < 2**bits:
        image.info["transparency"] *= 255 // (2**bits - 1)


def _upright(rgb: Image.Image, original: Image.Image) -> Image.Image:
    """Turned as the original's EXIF orientation asks. Like viewers, this ignores EXIF data that is damaged."""
    with contextlib.suppress(Exception):
        rgb.getexif()[ExifTags.Base.Orientation] = original.getexif()[ExifTags.Base.Orientation]
        ImageOps.exif_transpose(rgb, in_place=True)
    return rgb


def _to_rgb(image: Image.Image, span: Range | None) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = _to_eight_bits(image, span)
    elif image.mode in ("CMYK", "LAB"):
        image = _through_profile(image)
    if image.has_transparency_data:
        rgba = image.convert("RGBA")
        image = Image.new("RGB", image.size, BACKGROUND)
        image.paste(rgba, mask=rgba)
    return image if image.mode == "RGB" else image.convert("RGB")


def _grey_range(image: Image.Image, values: np.ndarray) -> Range:
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    if image.mode == "I" and image.format == "PPM":  # Pillow has applied the maximum that the file states
        return 0, 65535
    if image.mode.startswith("I;16"):
        return 0, _white(image, high)
    return (0, 1) if image.mode == "F" and low >= 0 and high <= 1 else (low, high)


def _to_eight_bits(image: Image.Image, span: Range | None) -> Image.Image:
    """Scale deep grey, which Pillow's own conversion clips to white."""
    raw = np.asarray(image)
    values = raw.astype(np.float32)
    low, high = span or _grey_range(image, values)
    scale = 255 / ((high - low) or 1)
    values = np.nan_to_num(values * scale - low * scale, copy=False)
    grey = Image.fromarray(values.clip(0, 255).round().astype(np.uint8))
    transparent = image.info.get("transparency")
    if transparent is not None:
        grey.putalpha(Image.fromarray(raw != transparent))
    return grey


def _white(image: Image.Image, brightest: float) -> int:
    """Sensors put 10, 12 or 14 bits in 16. Unless a TIFF states its range, take the fewest bits that hold the image."""
    tags = getattr(image, "tag_v2", {})
    stated = np.max(tags.get(ExifTags.Base.MaxSampleValue, 0))
    if stated and stated >= brightest:
        return int(stated)
    if np.max(tags.get(ExifTags.Base.BitsPerSample, 16)) == 12:
        return 2**12 - 1
    return next(2**bits - 1 for bits in _SENSOR_BITS if brightest < 2**bits)


def _deep_colour(image: Image.Image, data: bytes, span: Range | None) -> Image.Image:
    values = _sixteen_bits(image, data)
    low, high = span or (0, _white(image, values[..., :3].max()))
    values[..., :3] = (values[..., :3] - low) * (255 / ((high - low) or 1))
    values[..., 3:] *= 255 / _white(image, values[..., 3:].max(initial=0))
    return Image.fromarray(values.clip(0, 255).round().astype(np.uint8))


def _sixteen_bits(image: Image.Image, data: bytes) -> np.ndarray:
    """Pillow keeps the upper byte of 16-bit colour. Decoding again with the other byte order gives the lower one."""
    upper = np.array(image)
    if upper[..., :3].max() >= 2 ** (_SENSOR_BITS[-2] - 8):  # all 16 bits are in use, so the lower byte cannot show
        return upper * np.float32(257)
    other_order = {";16B": ";16L", ";16L": ";16B", ";16N": ";16B" if sys.byteorder == "little" else ";16L"}

    def swapped(mode: str) -> str:
        return mode[:-4] + other_order[mode[-4:]]

    again = Image.open(io.BytesIO(data), formats=[image.format or ""])
    for position, tile in enumerate(again.tile):
        args: Any = tile.args
        args = swapped(args) if isinstance(args, str) else (swapped(args[0]), *args[1:])
        again.tile[position] = tile._replace(args=args)
    return upper * np.float32(256) + np.asarray(again)


def _through_profile(image: Image.Image) -> Image.Image:
    """Print colours look garish unless they go through the embedded profile, where there is a usable one."""
    from PIL import ImageCms

    profile = image.info.get("icc_profile")
    if profile:
        with contextlib.suppress(ImageCms.PyCMSError, OSError):
            source, target = ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(image, source, target, outputMode="RGB") or image
    return image
