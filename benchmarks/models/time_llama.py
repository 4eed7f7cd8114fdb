"""Trains a Llama with random weights in four forms, and checks that their losses agree.

It prints each form's time for a step and its peak memory. With no GPU, the model is tiny.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

import torch
from transformers import LlamaConfig, LlamaForCausalLM

sys.path.insert(0, str(Path(__file__).parents[2] / "examples"))
import llama

# use_weft changes the library's classes for good, so the forms without it come first.
FORMS = ("eager", "torch.compile", "weft", "weft and torch.compile")
HAS_GPU = torch.cuda.is_available()
BATCH, LENGTH, WIDTH, LAYERS, WORDS = (8, 1024, 2048, 4, 32000) if HAS_GPU else (2, 16, 64, 2, 96)
# Losses in bf16 drift apart as training goes on.
DTYPE, TOLERANCE = (torch.bfloat16, 0.02) if HAS_GPU else (torch.float32, 1e-3)


def new_model() -> torch.nn.Module:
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


def train(form: str, steps: int) -> tuple[list[float], float]:
    """Returns each step's loss, and the median time of a step in milliseconds."""
    model = new_model()
    if "weft" in form:
        llama.use_weft(model)
    torch.compiler.reset()
    forward = torch.compile(model, fullgraph=True) if "compile" in form else model
    optimiser = torch.optim.AdamW(model.parameters(), lr=3e-4, fused=True)
    # Each sequence counts up from a random start, which leaves something to learn.
    batches = (torch.randint(WORDS // 16, (steps, BATCH, 1)) + torch.arange(LENGTH)) % WORDS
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
    return losses, 1e3 * statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=50)
    steps = parser.parse_args().steps
    torch.set_default_device("cuda" if HAS_GPU else "cpu")
    print(f"{torch.cuda.get_device_name() if HAS_GPU else 'CPU'}, PyTorch {torch.__version__}")
    expected: list[float] = []
    for form in FORMS:
        losses, milliseconds = train(form, steps)
        expected = expected or losses
        gap = max(abs(own - other) for own, other in zip(losses, expected, strict=True))
        peak = f"{torch.cuda.max_memory_allocated() / 2**30:6.2f} GiB" if HAS_GPU else ""
        print(
            f"{form:23} {milliseconds:7.2f} ms {peak}  loss {losses[0]:.3f} to {losses[-1]:.3f}, "
            f"within {gap:.1e} of eager's"
        )
        assert gap <= TOLERANCE * expected[0]


if __name__ == "__main__":
    main()
