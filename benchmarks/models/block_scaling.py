"""weft's recipes for block-scaled quantisation, at several numbers of rows.

PyTorch has no cast to fp4, so both forms give and take those elements as bytes.
"""

import torch
from suite import BF, EPS, F32, FP8, FP8_NOTE, add, f32
from torch.nn import functional

import weft
from weft import quantisation as recipes

U8 = torch.uint8


def blocks_of(x, size):
    blocks = x.float().unflatten(-1, (-1, size))
    return blocks, blocks.abs().amax(-1, keepdim=True)


def mx_torch(x, largest_exponent):
    blocks, largest = blocks_of(x, 32)
    exponent = ((largest.view(torch.int32) >> 23) - largest_exponent).clamp(min=0)
    scaled = blocks * ((254 - exponent) << 23).view(F32)
    return scaled.flatten(-2), exponent[..., 0].to(U8)


def mxfp8_torch(x):
    scaled, scales = mx_torch(x, 8)
    return scaled.clamp(-448, 448).to(FP8), scales


def fp4_bytes(x):
    a = x.abs()
    steps = (a > 0.25, a >= 0.75, a > 1.25, a >= 1.75, a > 2.5, a >= 3.5, a > 5)
    codes = sum(step.to(U8) for step in steps) | ((x.view(torch.int32) < 0).to(U8) << 3)
    return codes[..., 0::2] | (codes[..., 1::2] << 4)


def tiled(scales):
    rows, columns = scales.shape
    padded = functional.pad(scales, (0, -columns % 4, 0, -rows % 128))
    return padded.view(-1, 4, 32, padded.shape[1] // 4, 4).permute(0, 3, 2, 1, 4).flatten()


def as_bytes(x):
    return weft.bit_cast(x, "u8")


def mxfp8_tiled_torch(x):
    elements, scales = mxfp8_torch(x)
    return elements, tiled(scales)


def mxfp8_tiled(x):
    elements, scales = recipes.to_mxfp8(x)
    return elements, as_bytes(recipes.to_128x4(scales))


def in_two_ways(across, down):
    return across.elements, as_bytes(across.scales), down.elements, as_bytes(down.scales)


def mxfp8_both_torch(x):
    return *mxfp8_torch(x), *(result.T.contiguous() for result in mxfp8_torch(x.T))


def mxfp8_both(x):
    return in_two_ways(recipes.to_mxfp8(x), recipes.to_mxfp8(x, 0))


def mxfp8_transposed_torch(x):
    return *mxfp8_torch(x), *(result.contiguous() for result in mxfp8_torch(x.T))


def mxfp8_transposed(x):
    return in_two_ways(recipes.to_mxfp8(x), recipes.to_mxfp8(x.T))


def mxfp4_torch(x):
    scaled, scales = mx_torch(x, 2)
    return fp4_bytes(scaled), scales


def mxfp4(x):
    return tuple(map(as_bytes, recipes.to_mxfp4(x)))


def nvfp4_torch(x, factor):
    blocks, largest = blocks_of(x, 16)
    # A division by a number would be a product with its reciprocal.
    scales = (largest * factor / torch.full_like(factor, 6)).clamp(max=448).to(FP8)
    return fp4_bytes((blocks * factor / scales.float()).flatten(-2)), tiled(scales[..., 0].view(U8))


def nvfp4(x, factor):
    elements, scales = recipes.to_nvfp4(x, factor)
    return as_bytes(elements), as_bytes(recipes.to_128x4(scales))


def fp8_groups_torch(x):
    groups, largest = blocks_of(x, 128)
    scales = largest.clamp(min=1e-10) / 448
    return (groups / scales).clamp(-448, 448).to(FP8).flatten(-2), scales[..., 0]


def rms_norm_fp8_torch(x, weight):
    x = x.float()
    return fp8_groups_torch(x * torch.rsqrt(x.square().mean(-1, keepdim=True) + EPS) * weight)


def rms_norm_fp8(x, weight):
    x = f32(x)
    return recipes.to_fp8_groups(x * weft.rsqrt((x * x).mean(-1, keepdims=True) + EPS) * weight)


def swiglu_fp8_torch(x):
    gate, up = x.float().chunk(2, -1)
    return fp8_groups_torch(functional.silu(gate) * up)


def swiglu_fp8(x):
    gate, up = weft.split(x, -1, 2)
    return recipes.to_fp8_groups(weft.silu(gate) * up)


def codes_in(packed, group):
    return torch.stack([packed & 15, packed >> 4], -1).view(packed.shape[0], -1, group).int()


def from_int4_torch(packed, scales):
    return (((codes_in(packed, 128) ^ 8) - 8) * scales.float()[..., None]).to(BF).flatten(-2)


def from_int4(packed, scales):
    return recipes.from_groups(weft.bit_cast(packed, "i4"), scales).astype("bf16")


def from_mxfp4_torch(packed, scales):
    codes = codes_in(packed, 32)
    low = codes & 7
    magnitudes = torch.where(low < 2, low * 0.5, ((low << 22) + (126 << 23)).view(F32))
    values = torch.where(codes < 8, magnitudes, -magnitudes)
    return (values * (scales.int() << 23).view(F32)[..., None]).to(BF).flatten(-2)


def from_mxfp4(packed, scales):
    return recipes.from_mx(weft.bit_cast(packed, "e2m1"), weft.bit_cast(scales, "e8m0")).astype(BF)


def plain(m, *shape):
    return [m.randn(*shape)]


def with_factor(m, *shape):
    return [m.randn(*shape), torch.full((), 448.0, device=m.device)]


def with_weight(m, rows, width):
    return [m.randn(rows, width), m.randn(width)]


def int4_inputs(m, rows, width):
    return [m.ints(256, rows, width // 2, dtype=U8), m.rand(rows, width // 128, dtype=BF)]


def mxfp4_inputs(m, rows, width):
    return [m.ints(256, rows, width // 2, dtype=U8), m.ints(20, rows, width // 32, dtype=U8) + 117]


def add_sizes(name, build, torch_fn, weft_fn, width=4096, rows=(32768, 8192, 128, 1), note=""):
    for count in rows:
        full, tiny = (count, width), (min(count, 32), 256)
        fused = weft.fuse(weft_fn)
        add(f"{name}_{count}", build, full, tiny, torch_fn, fused, "block_scaling", note=note)


add_sizes("mxfp8_128x4", plain, mxfp8_tiled_torch, mxfp8_tiled)
# A block of a column needs 32 rows.
BANDS = (32768, 8192, 128, 32)
add_sizes("mxfp8_both_ways", plain, mxfp8_both_torch, mxfp8_both, rows=BANDS)
add_sizes("mxfp8_and_transposed", plain, mxfp8_transposed_torch, mxfp8_transposed, rows=BANDS)
add_sizes("mxfp4", plain, mxfp4_torch, mxfp4)
add_sizes("nvfp4_128x4", with_factor, nvfp4_torch, nvfp4)
add_sizes("rmsnorm_fp8_groups", with_weight, rms_norm_fp8_torch, rms_norm_fp8, note=FP8_NOTE)
add_sizes("swiglu_fp8_groups", plain, swiglu_fp8_torch, swiglu_fp8, 28672, (8192, 128, 1), FP8_NOTE)
add_sizes("int4_to_bf16", int4_inputs, from_int4_torch, from_int4)
add_sizes("mxfp4_to_bf16", mxfp4_inputs, from_mxfp4_torch, from_mxfp4)
