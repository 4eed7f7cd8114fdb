"""Trains a Llama with random weights in four forms, and checks that their losses agree.

Each form has its own process, since use_weft changes the library's classes for good. With no GPU,
the model is tiny.
"""

import functools
import importlib
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from driver.compiling import gpu_turn, set_up_compiler
from driver.results import Row, row
from driver.step import Settings, Step

sys.path.append(str(Path(__file__).parents[2] / "examples"))

FORMS = ("weft_compiled", "compiled", "weft", "eager")
TRAINING_STEPS = 50
HAS_GPU = torch.cuda.is_available()
BATCH, LENGTH, WIDTH, LAYERS, WORDS = (8, 1024, 2048, 4, 32000) if HAS_GPU else (2, 16, 64, 2, 96)
# Losses in bf16 drift apart as training goes on.
DTYPE, TOLERANCE = (torch.bfloat16, 0.02) if HAS_GPU else (torch.float32, 1e-3)


def new_model() -> torch.nn.Module:
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=WORDS,
        hidden_size=WIDTH,
        intermediate_size=WIDTH * 11 // 4,
        num_hidden_layers=LAYERS,
        num_attention_heads=16,
        num_key_value_heads=4,
        use_cache=False,
    )
    return LlamaForCausalLM(config).to(DTYPE)


def train(model: torch.nn.Module, forward: Any, batches: torch.Tensor) -> tuple[list[float], float]:
    """Returns each step's loss, and the median time of a step in microseconds."""
    optimiser = torch.optim.AdamW(model.parameters(), lr=3e-4, fused=True)
    losses, times = [], []
    for step, ids in enumerate(batches):
        # Compiling may take memory that training does not.
        if HAS_GPU and step == 1:
            torch.cuda.reset_peak_memory_stats()
        start = time.perf_counter()
        loss = forward(input_ids=ids, labels=ids).loss
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        times.append(time.perf_counter() - start)
    return losses, 1e6 * statistics.median(times)


@functools.cache
def set_up(form: str) -> tuple[torch.nn.Module, Any, torch.Tensor, list[float]]:
    """Returns the untrained model, its forward in this form, the batches and eager's losses."""
    model = new_model()
    # Each sequence counts up from a random start, which leaves something to learn.
    starts = torch.randint(WORDS // 16, (TRAINING_STEPS, BATCH, 1))
    batches = (starts + torch.arange(LENGTH)) % WORDS
    # A first step opens PyTorch's libraries, which is too slow to do while others wait for the GPU.
    train(model, model, batches[:1, :1])
    model = new_model()
    torch.cuda.empty_cache()
    with gpu_turn():
        expected, _ = train(model, model, batches)
        torch.cuda.empty_cache()
    model = new_model()
    if "weft" in form:
        importlib.import_module("llama").use_weft(model)
    set_up_compiler()
    forward = torch.compile(model, fullgraph=True) if "compiled" in form else model
    # This compiles, and leaves the weights as they were.
    ids = batches[0]
    forward(input_ids=ids, labels=ids).loss.backward()
    model.zero_grad()
    return model, forward, batches, expected


def prepare(form: str, _: Settings) -> None:
    torch.set_default_device("cuda" if HAS_GPU else "cpu")
    set_up(form)


def measure(form: str, settings: Settings) -> Iterator[Row]:
    prepare(form, settings)
    model, forward, batches, expected = set_up(form)
    losses, step_us = train(model, forward, batches)
    gap = max(abs(own - other) for own, other in zip(losses, expected, strict=True))
    assert gap <= TOLERANCE * expected[0]
    peak = torch.cuda.max_memory_allocated() if HAS_GPU else 0
    yield row("llama", form, time_us=step_us, peak_bytes=peak, last_loss=losses[-1], loss_gap=gap)


STEPS = {"llama": Step(FORMS, measure, prepare, is_isolated=True)}
