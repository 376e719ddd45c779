"""Read, recognise, hash and decode images and audio."""

from PIL.Image import Image

from embedstore.core.spaces import Modality
from embedstore.media.audio import Clip, decode_audio
from embedstore.media.files import content_hash, mime_type, modality_of, read_file, sniff
from embedstore.media.images import decode_image
from embedstore.media.thumbnails import thumbnail

__all__ = ["Clip", "Media", "content_hash", "decode", "mime_type", "modality_of", "read_file", "sniff", "thumbnail"]

Media = Image | Clip


def decode(data: bytes, modality: Modality, *, min_side: int | None = None) -> Media:
    """An RGB image as a person would see it, or a mono clip. The content decides the format, never a file name.

    Args:
        data: The file's bytes.
        modality: "image" or "audio".
        min_side: Lets a large JPEG come back smaller, which is much faster. Its short side stays at least this long.

    Returns:
        A Pillow image or a `Clip`.

    Raises:
        MediaError: The bytes are damaged, or are not of that kind.
        LimitError: The image or clip is larger than `embedstore.limits` allows.
    """
    return decode_image(data, min_side) if modality == "image" else decode_audio(data)
