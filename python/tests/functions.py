"""Functions that the tests share, so that each is compiled once."""

import weft

axpy = weft.JitMap("axpy", "template <class T> T axpy(T a, T x, T y) { return a * x + y; }")
copy = weft.JitMap("copy", "template <class T> T copy(T x) { return x; }")
total = weft.JitReduce("sum")


@weft.fuse
def rms_norm(x, weight, eps=1e-6):
    return x * weft.rsqrt(weft.mean(x * x, -1, keepdims=True) + eps) * weight


@weft.fuse
def drop(x, generator):
    return weft.dropout(x, 0.25, generator)
