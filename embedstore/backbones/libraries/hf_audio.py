"""The audio models of transformers: CLAP, Whisper, and the families of wav2vec2 and AST."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from embedstore.backbones.audio import Windows
from embedstore.backbones.network import Network

_WAVEFORM_SECONDS = 10.0  # for models that take any length
_LONGEST_WAVEFORM = 120.0  # that a classifier takes whole; the memory for attention grows with its square
_SILENCE_SECONDS = 0.5  # after a sound for Whisper, whose vectors of short sounds are worse with none
_FRAMES_PER_SECOND, _FRAME_SECONDS = 100, 0.025  # of AST's filter bank
# The extractors' settings that change their output.
_SETTINGS = (
    *("feature_size", "num_mel_bins", "n_fft", "fft_window_size", "hop_length", "frequency_min", "frequency_max"),
    *("do_normalize", "mean", "std", "padding", "truncation"),
)


def audio_network(model: nn.Module, folder: Path, classifier: bool) -> Network:
    extractor = transformers.AutoFeatureExtractor.from_pretrained(folder, trust_remote_code=False)
    extractor.dither = 0.0
    kind = model.config.model_type
    if kind.startswith("clap"):
        # Only a model with fusion takes the four-channel input, whatever its extractor was saved with.
        fusion = getattr(model.config, "audio_config", model.config).enable_fusion
        extractor.truncation = "fusion" if fusion else "rand_trunc"
        return Network(model, _windows(extractor, extractor.max_length_s, time_axis=-2, fills=True), _clap_features)
    if kind == "whisper" and classifier:  # it was trained on the mean of all frames, padding included
        return Network(model, replace(_windows(extractor, extractor.chunk_length, fills=True), drops_rest=True))
    if kind == "whisper":
        short, padded = _masked_windows(extractor, whole=False), _masked_windows(extractor, whole=True)
        return Network(model.encoder, short, _whisper_frames, masked=True, padded_frontend=padded)
    if kind == "audio-spectrogram-transformer":
        windows = _windows(extractor, extractor.max_length / _FRAMES_PER_SECOND, time_axis=-2, fills=True)
        first = replace(windows, as_one=windows.seconds + _FRAME_SECONDS, drops_rest=True)
        return Network(model, first if classifier else windows, _mean_of_frames)
    windows = _windows(extractor, _WAVEFORM_SECONDS, time_axis=-2)
    return Network(model, replace(windows, as_one=_LONGEST_WAVEFORM) if classifier else windows, _mean_of_frames)


def _windows(extractor: Any, seconds: float, *, time_axis: int = -1, fills: bool = False) -> Windows:
    rate, name = extractor.sampling_rate, extractor.model_input_names[0]

    def features(samples: np.ndarray) -> np.ndarray:
        return extractor(samples, sampling_rate=rate, return_tensors="np")[name][0]

    settings = {key: value for key in _SETTINGS if (value := getattr(extractor, key, None)) is not None}
    details = {"extractor": type(extractor).__name__, **settings}
    return Windows(rate, float(seconds), features, details, time_axis, fills)


def _masked_windows(extractor: Any, *, whole: bool) -> Windows:
    """Whisper's input ends in silence, a little or to the `whole` window, so one more row marks the real frames."""
    rate, step = extractor.sampling_rate, round(_SILENCE_SECONDS * extractor.sampling_rate)

    def features(samples: np.ndarray) -> np.ndarray:
        # Whole steps give clips of about one length the same shape, so that they can share a batch.
        length = None if whole else min((math.ceil(len(samples) / step) + 1) * step, extractor.n_samples)
        made = extractor(samples, sampling_rate=rate, max_length=length, return_attention_mask=True)
        return np.vstack([made["input_features"][0], made["attention_mask"][0]])

    plain = _windows(extractor, extractor.chunk_length)
    padding = "max_length" if whole else f"to a multiple of {_SILENCE_SECONDS} s, and that much more"
    details = {"padding": padding, "last_row": "attention_mask", "pooling": "mean of the real frames"}
    return replace(plain, features=features, details=plain.details | details, masked=True)


def _clap_features(model: nn.Module, spectrograms: Tensor) -> Tensor:
    # No window is too long. The extractor would mark a random one as such, and so change its vector.
    longer = torch.zeros(spectrograms.shape[0], 1, dtype=torch.bool, device=spectrograms.device)
    if hasattr(model, "get_audio_features"):
        return model.get_audio_features(spectrograms, is_longer=longer).pooler_output
    output = model(spectrograms, is_longer=longer)
    return output.get("audio_embeds", output.get("pooler_output"))


def _whisper_frames(encoder: nn.Module, inputs: Tensor) -> Tensor:
    """The encoder's own steps, since its `forward` refuses anything but a whole window."""
    gelu = nn.functional.gelu
    states = gelu(encoder.conv2(gelu(encoder.conv1(inputs[:, :-1])))).mT
    states = states + encoder.embed_positions(torch.arange(states.shape[1], device=states.device))
    for layer in encoder.layers:
        states = layer(states, None)
    return encoder.layer_norm(states).mT


def _mean_of_frames(model: nn.Module, inputs: Tensor) -> Tensor:
    output = model(inputs)
    return output.last_hidden_state.mean(1) if output.get("pooler_output") is None else output.pooler_output
