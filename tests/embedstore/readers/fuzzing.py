"""Seeded damage for the parsers. Set FUZZ_ROUNDS for a longer run."""

import os

FUZZ_ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "40"))


def mutated(data, draw):
    position = draw.randrange(len(data))
    noise = draw.choice(
        [b'"', b",", b"\n", b"\0", b"\xff", b"-1", b"nan", b"[", b"9" * 30, b"\\ud800", draw.randbytes(3)]
    )
    return draw.choice(
        [
            data[:position],
            data[:position] + noise + data[position:],
            data[:position] + noise + data[position + len(noise) :],
            data[:position] + data[position + draw.randrange(1, 20) :],
            data[:position] + bytes([data[position] ^ 1 << draw.randrange(8)]) + data[position + 1 :],
            data + data[position:],
        ]
    )
