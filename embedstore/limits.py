"""How large an input may be. Past these, readers refuse before they spend the time or the memory."""

__all__ = [
    "FREE_EXPANSION_BYTES",
    "MAX_AUDIO_SAMPLES",
    "MAX_AUDIO_SECONDS",
    "MAX_CIFAR_BYTES",
    "MAX_COLUMNS",
    "MAX_EXPANSION",
    "MAX_FILE_BYTES",
    "MAX_LINE_CHARACTERS",
    "MAX_NESTING",
    "MAX_PIXELS",
    "MAX_VECTOR_WIDTH",
    "unpacked_allowance",
]

MAX_FILE_BYTES = 2 * 2**30  # holds an hour of 96 kHz, 24-bit stereo WAV
MAX_PIXELS = 250_000_000  # phone cameras reach 200 million
MAX_AUDIO_SECONDS = 4 * 3600
MAX_AUDIO_SAMPLES = MAX_AUDIO_SECONDS * 48_000  # after the channels are mixed
MAX_LINE_CHARACTERS = 2**20
MAX_COLUMNS = 50_000
MAX_NESTING = 100  # lists and objects within a JSON manifest
MAX_VECTOR_WIDTH = 2**17
MAX_CIFAR_BYTES = 512 * 2**20  # unpacked; the official archives hold under 200 MB
MAX_EXPANSION = 200  # unpacked bytes per packed byte...
FREE_EXPANSION_BYTES = 256 * 2**20  # ...once an archive unpacks to more than this


def unpacked_allowance(packed_bytes: int) -> int:
    """The most that an archive of this size may unpack to."""
    return max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed_bytes)
