import io
import random
import struct
import sys
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from embedstore import limits
from embedstore.errors import LimitError, MediaError
from embedstore.media import content_hash, decode, images, mime_type, modality_of, read_file, sniff, thumbnail
from tests.embedstore.readers.builders import encoded, sound_bytes, write
from tests.embedstore.readers.fuzzing import FUZZ_ROUNDS, mutated

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 9, 3), np.uint8)
SMOOTH = Image.fromarray(PIXELS[:2, :3]).resize((48, 32), Image.Resampling.BICUBIC)
FORMATS = ["JPEG", "PNG", "GIF", "WEBP", "TIFF", "BMP", "AVIF", "JPEG2000", "PPM"]


def pixels(data, **options):
    image = decode(data, "image", **options)
    assert image.mode == "RGB"
    return np.asarray(image).astype(int)


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_is_known_by_its_content(format):
    data = encoded(SMOOTH, format)
    assert (sniff(data), mime_type(data)) == ("image", Image.MIME[format])
    assert np.abs(pixels(data) - np.asarray(SMOOTH)).mean() < 6


@pytest.mark.parametrize("format", ["PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_once(format, orientation):
    upright = {
        1: PIXELS,
        2: PIXELS[:, ::-1],
        3: PIXELS[::-1, ::-1],
        4: PIXELS[::-1],
        5: PIXELS.swapaxes(0, 1),
        6: np.rot90(PIXELS, -1),
        7: PIXELS[::-1, ::-1].swapaxes(0, 1),
        8: np.rot90(PIXELS),
    }
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encoded(Image.fromarray(PIXELS), format, exif=exif, lossless=True)
    assert np.array_equal(pixels(data), upright[orientation])


@pytest.mark.filterwarnings("ignore:.*(EXIF|Truncated)")
def test_damaged_exif_is_ignored():
    assert pixels(encoded(SMOOTH, "JPEG", exif=b"Exif\0\0II*\0\xff\xff\xff\x7f")).shape == (32, 48, 3)


def test_transparency_lies_on_white():
    rgba = Image.fromarray(np.array([[[0, 0, 0, 0], [0, 0, 0, 255], [200, 0, 0, 128]]], np.uint8))
    assert np.abs(pixels(encoded(rgba))[0] - [[255, 255, 255], [0, 0, 0], [227, 127, 127]]).max() <= 1
    palette = Image.fromarray(np.array([[0, 1]], np.uint8)).convert("P")
    for format in ("PNG", "GIF"):
        assert pixels(encoded(palette, format, transparency=0))[0, :, 0].tolist() == [255, 1]


def png(width, height, bits, rows, *chunks):
    """A grey PNG of any stated size and depth, which Pillow cannot write."""
    header = (b"IHDR", struct.pack(">IIBBBBB", width, height, bits, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in (header, *chunks, (b"IDAT", zlib.compress(rows)), (b"IEND", b""))
    )


@pytest.mark.parametrize(("bits", "row"), [(4, b"\x15"), (8, b"\x01\x55"), (16, b"\x00\x01\x55\x55")])
def test_a_transparent_grey_value_works_at_every_depth(bits, row):
    assert pixels(png(2, 1, bits, b"\0" + row, (b"tRNS", b"\0\1")))[0, :, 0].tolist() == [255, 85]


@pytest.mark.parametrize(
    ("values", "format"),
    [
        (np.array([0, 51 * 257, 65535], np.uint16), "PNG"),
        (np.array([0, 51 * 257, 65535], ">u2"), "TIFF"),
        (np.array([0, 51 * 257, 65535], np.uint16), "PPM"),
        (np.array([np.nan, 0.2, 1], np.float32), "TIFF"),
        (np.array([-1000, -600, 1000], np.int32), "TIFF"),
    ],
)
def test_deep_grey_is_scaled_not_clipped(values, format):
    assert pixels(encoded(Image.fromarray(values[None]), format))[0, :, 0].tolist() == [0, 51, 255]


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("form", ["PNG", "TIFF", "colour"])
def test_fewer_bits_in_sixteen_still_reach_white(bits, form):
    ramp = np.linspace(0, 2**bits - 1, 6).round().astype(np.uint16)
    if form == "colour":
        header = struct.pack(">IIBBBBB", 6, 1, 16, 2, 0, 0, 0)
        rows = zlib.compress(b"\0" + ramp.repeat(3).astype(">u2").tobytes())
        chunks = [b"IHDR" + header, b"IDAT" + rows, b"IEND"]
        data = b"\x89PNG\r\n\x1a\n" + b"".join(
            struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
        )
    else:
        data = encoded(Image.fromarray(ramp[None]), form)
    assert pixels(data)[0, :, 1].tolist() == [0, 51, 102, 153, 204, 255]


def test_a_dark_tiff_that_states_its_range_stays_dark():
    data = encoded(Image.fromarray(np.array([[0, 819]], np.uint16)), "TIFF", tiffinfo={281: 4095})
    assert pixels(data)[0, :, 0].tolist() == [0, 51]


@pytest.mark.parametrize("options", [{}, {"icc_profile": b"not a profile"}])
def test_cmyk_is_not_inverted(options):
    red = Image.new("CMYK", (8, 8), (0, 255, 255, 0))
    assert np.abs(pixels(encoded(red, "JPEG", **options)) - [255, 0, 0]).max() < 4


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "TIFF"])
def test_an_animation_gives_its_first_frame(format):
    red, blue = Image.new("RGB", (8, 8), "red"), Image.new("RGB", (8, 8), "blue")
    assert np.abs(pixels(encoded(red, format, save_all=True, append_images=[blue])) - [255, 0, 0]).max() < 8


def test_only_a_large_jpeg_is_decoded_smaller():
    data = encoded(SMOOTH.resize((1200, 800)), "JPEG")
    assert np.array_equal(pixels(data, min_side=300), Image.open(io.BytesIO(data)))
    small = pixels(data, min_side=64)
    assert small.shape == (100, 150, 3)
    assert np.abs(small - np.asarray(Image.open(io.BytesIO(data)).reduce(8))).mean() < 2


def test_every_odd_image_decodes_upright(data):
    files = [file for file in sorted((data / "odd-images").glob("*/*")) if modality_of(file.name)]
    decoded = {file: decode(read_file(file), "image") for file in files}
    assert len(decoded) > 150
    for file in (data / "odd-images/exif").glob("*.jpg"):
        assert decoded[file].tobytes() == ImageOps.exif_transpose(Image.open(file)).tobytes()
    deep, plain = (np.asarray(decoded[data / f"odd-images/heif/L_{bits}__128x128.heif"], int) for bits in (10, 8))
    assert np.abs(deep - plain).mean() < 3


def test_heic_without_the_extra_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    images._heif_formats.cache_clear()
    with pytest.raises(MediaError, match="pip install pillow-heif"):
        decode(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "image")


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"<!DOCTYPE html><p>404", "web page"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (b"%!PS-Adobe-3.0 EPSF-3.0", "not an image"),
        (sound_bytes(np.zeros(10)), "holds audio"),
        (encoded(SMOOTH, "JPEG")[:-200], "damaged"),
    ],
    ids=range(6),
)
def test_what_is_no_image_gets_a_reason(content, reason):
    with pytest.raises(MediaError, match=reason):
        decode(content, "image")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [16_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    with pytest.raises(LimitError, match="250,000,000 pixels"):
        decode(png(side, side, 8, b""), "image")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("format", FORMATS)
def test_damaged_images_decode_or_get_a_reason(format, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PIXELS", 10**6)
    original, draw = encoded(SMOOTH.resize((8, 8)), format), random.Random(0)
    for _ in range(FUZZ_ROUNDS):
        try:
            assert thumbnail(decode(mutated(original, draw), "image")).startswith(b"\xff\xd8")
        except (MediaError, LimitError) as error:
            assert "\n" not in str(error)


@pytest.mark.parametrize(("size", "expected"), [((32, 20), (32, 20)), ((1000, 500), (192, 96)), ((1, 900), (1, 192))])
def test_thumbnails_fit_and_are_never_enlarged(size, expected):
    small = Image.open(io.BytesIO(thumbnail(Image.new("RGB", size, "teal"))))
    assert (small.format, small.size) == ("JPEG", expected)
    assert np.abs(np.asarray(small, int) - [0, 128, 128]).max() < 4


def test_the_hash_is_the_start_of_sha256():
    assert content_hash(b"abc") == "ba7816bf8f01cfea414140de5dae2223"


def test_extensions_in_any_case():
    assert [modality_of(name) for name in ("a.JPG", "a.b.Flac", "jpg", "a.txt")] == ["image", "audio", None, None]


def test_reading_a_file_gives_reasons(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 3)
    assert read_file(write(tmp_path / "fits", "abc")) == b"abc"
    with pytest.raises(LimitError, match="limit is 3"):
        read_file(write(tmp_path / "large", "abcd"))
    with pytest.raises(MediaError, match="does not exist"):
        read_file(tmp_path / "gone")
    with pytest.raises(MediaError, match="not a regular file"):
        read_file(tmp_path)
