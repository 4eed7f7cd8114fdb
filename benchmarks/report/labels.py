"""The page's words for the workloads whose names do not say enough."""

TRAINING = {
    "rms_norm_4096": "RMSNorm of [32768, 4096]",
    "layer_norm_4096": "LayerNorm of the same",
    "group_norm": "GroupNorm of [32, 256, 64, 64]",
    "group_norm_nhwc": "The same, channels last",
    "swiglu": "SwiGLU of [8192, 14336]",
    "softmax": "Softmax of [32768, 4096]",
    "rope": "RoPE of [32, 32, 1024, 128]",
    "cross_entropy": "Cross entropy of [4096, 128256]",
}

LLAMA = {
    "eager": "Eager",
    "compiled": "`torch.compile`",
    "weft": "weft",
    "weft_compiled": "weft under `torch.compile`",
}

BLOCK_SCALING = {
    "mxfp8_128x4": "MXFP8, with scales in the 128 × 4 layout",
    "mxfp8_both_ways": "MXFP8 along rows and along columns",
    "mxfp8_and_transposed": "The same, with the second result transposed",
    "mxfp4": "MXFP4",
    "nvfp4_128x4": "NVFP4, with scales in the 128 × 4 layout",
    "rmsnorm_fp8_groups": "RMSNorm, then fp8 in groups of 128",
    "swiglu_fp8_groups": "SwiGLU of rows of 28,672, then the same",
    "int4_to_bf16": "int4 in groups to bf16",
    "mxfp4_to_bf16": "MXFP4 to bf16",
}

SERVING = {
    "serve_add_rmsnorm": "A residual and RMSNorm, 4,096 wide",
    "serve_swiglu": "SwiGLU, 28,672 wide",
    "serve_quantise": "fp8 by rows, 7,168 wide",
    "serve_rope": "RoPE, 32 heads of 128",
    "serve_softmax": "Softmax over 151,936 in f32",
    "serve_argmax": "Argmax over 151,936",
    "serve_transpose": "Tokens from the first axis to the last",
}

SCANS = {
    "cumsum_rows": "`cumsum` of [16384, 4096] along rows | `torch.cumsum`",
    "cumsum_columns": "The same along columns | `torch.cumsum`",
    "cumsum_flat": "The same, flat | `cub::DeviceScan`",
    "recurrence": "h = a × h + b along the rows of [8, 5120, 2048] | ",
    "add_rows": "Adding [32768, 4096] into 50,000 rows, at skewed indices | `index_add_`, atomic",
    "histogram": "A histogram of 16 Mi i32 in 256 bins | `cub::DeviceHistogram`",
    "compaction": "Packing the positive half of 16 Mi | `cub::DeviceSelect`",
    "csr_27": "A CSR product of 2 Mi rows of 27 | cuSPARSE",
    "csr_ragged": "The same with 4 to 12, but 256 in one row of 1,000 | cuSPARSE",
    "top_50": "The top 50 of [128, 131072] | `torch.topk`",
    "top_1024": "The top 1,024 of the same | `torch.topk`",
    "sample": "From those logits to a token, with top-k and top-p | ",
    "router": "A router's top 8 of 128, for 262,144 tokens | ",
}

ENGINE = {
    "kv_cache_write": "Keys and values of bf16 [4096, 8, 128] to fp8 slots, 1 in 32 padding",
    "kv_cache_write_graph": "The same, replayed in a graph",
    "embedding_gather": "32,768 rows of bf16 [152064, 3584], gathered by a lambda",
    "masked_swiglu": "SwiGLU of bf16 [64, 512, 8192], every row valid",
    "masked_swiglu_quarter": "The same, a quarter valid",
}

ADAMW = {
    "adamw_list": "300, of 1,000 to 16 million elements",
    "adamw_list_small": "3,000, of 1,000 elements",
}

# Each key is a row's name and its form.
LAUNCHES = {
    "map/bare launch": "A bare launch",
    "map/lambda, prepared": "A lambda, prepared",
    "map/lambda, prepared, operands given": "A lambda, prepared, with operands given",
    "map/lambda, unprepared": "A lambda, unprepared",
    "map/source, prepared": "Source text, prepared",
    "map/source, prepared, operands given": "Source text, prepared, with operands given",
    "map/source, unprepared": "Source text, unprepared",
    "sum/prepared": "A sum, prepared",
    "sum/prepared, operands given": "A sum, prepared, with operands given",
    "sum/unprepared": "A sum, unprepared",
    "fusion of one kernel/prepared": "A fusion of one kernel, prepared",
    "fusion of one kernel/prepared, operands given": "The same, with operands given",
    "fusion of one kernel/unprepared": "A fusion of one kernel, unprepared",
    "map in a graph/bare launch": "In a graph: a bare launch",
    "map in a graph/lambda": "In a graph: a lambda",
    "map in a graph/lambda, dependent launch": "The same, with `dependent_launch`",
    "map in a graph/source": "In a graph: source text",
    "map in a graph/source, dependent launch": "The same, with `dependent_launch`",
}

PYTHON_CALLS = {
    "Jiterator": "PyTorch's Jiterator",
    "torch.add": "`torch.add`",
    "JitMap": "`weft.JitMap`",
    "JitMap, out=": "The same, with `out`",
    "fuse": "`weft.fuse`",
    "fuse, out=": "The same, with `out`",
    "fuse, with a gradient": "The same, with an input that needs a gradient",
    "in an autograd.Function": "The same, inside a user's `autograd.Function`",
    "JitReduce, a sum": "`weft.JitReduce`, a sum",
    "weft.jiterator": "`weft.jiterator`",
    "weft.jiterator, a keyword": "The same, with a keyword",
    "Jiterator, a keyword": "PyTorch's Jiterator, with a keyword",
    "CuPy's ElementwiseKernel": "CuPy's `ElementwiseKernel`",
    "JitMap on CuPy": "`weft.JitMap` on CuPy's arrays",
    "JitMap on CuPy, out=": "The same, with `out`",
}

# These give each of the 37 operators' operands.
MAPS = {
    "add_f32": "f32 + f32, 64 Mi",
    "add_u8": "u8 + u8, 256 Mi",
    "where_bf16": "where(bool, bf16, bf16), 128 Mi",
    "add_mixed": "f32 + bf16, 64 Mi",
    "gelu_bf16": "GELU with tanh, 128 Mi",
    "cast_fp8": "bf16 times 0.5 to e4m3fn, 128 Mi",
    "mul_c64": "c64 times c64, 32 Mi",
    "adam_f32": "4 inputs, 3 outputs, 32 Mi",
    "bias_add": "bf16 [32768, 4096] + [4096]",
    "row_scale": "bf16 [32768, 4096] times [32768, 1]",
    "channel_affine": "bf16 [128, 256, 56, 56], two [256, 1, 1] terms",
    "swiglu_halves": "the halves of bf16 [8192, 28672]",
    "misaligned_add": "bf16 a[1:] + b[:-1], 128 Mi",
    "odd_rows_bias": "bf16 [2048, 50257] + [50257]",
    "transposed_add": "f32 [8192, 8192] + a transposed one",
    "nchw_to_nhwc": "bf16 [128, 256, 56, 56] to channels last",
    "split_heads": "bf16 [8, 4096, 32, 128], axes 1 and 2 swapped",
    "image_to_chw": "u8 [32, 1080, 1920, 3] to bf16 planes",
    "rope_halves": "the halves of bf16 [8, 4096, 32, 128], with f32 angles",
    "rope_interleaved": "the even and odd elements of the same",
    "stencil_f32": "four shifted views of f32 [8194, 8194]",
}

REDUCTIONS = {
    "sum_all": "f32, 128 Mi",
    "dot_bf16": "bf16 times bf16, 128 Mi, to f32",
    "sum_rows": "bf16 [32768, 4096], axis 1",
    "sum_columns": "the same, axis 0",
    "sum_short_rows": "f32 [16 Mi, 6], axis 1",
    "sum_narrow_columns": "the same, axis 0",
    "argmax_vocab": "bf16 [1024, 128256], axis 1",
    "var_mean_channels": "bf16 [128, 256, 56, 56], axes 0, 2 and 3",
}

FUSIONS = {
    "softmax_4k": "bf16 [32768, 4096]",
    "softmax_vocab": "bf16 [1024, 128256]",
    "softmax_columns": "bf16 [4096, 32768], axis 0",
    "layernorm": "bf16 [32768, 4096], with weight and bias",
    "residual_rmsnorm": "the same shape, two inputs and two outputs",
    "bias_dropout_add": "the same shape, p = 0.1",
    "quantize_rows": "the same shape, to e4m3fn and f32 scales",
    "quantize_groups": "the same, in groups of 128",
}
