"""Indices, masks and lists."""

import numpy as np
from functions import axpy, copy, total
from numpy.testing import assert_array_equal

import weft


def test_gathers_and_scatters(arrays):
    table = np.arange(8.0).reshape(4, 2)
    rows = copy(weft.indexed(arrays(table), 0, arrays([3, 0, 3])))
    assert_array_equal(arrays.values(rows), table[[3, 0, 3]])
    cache = arrays(np.zeros((3, 2)))
    assert copy(rows, out=weft.indexed(cache, 0, arrays([-1, 2, 0]))) is cache
    assert_array_equal(arrays.values(cache), [[6, 7], [0, 0], [0, 1]])


def test_masks(arrays):
    y = arrays(np.zeros((2, 3)))
    copy(1.0, out=weft.masked_rows(y, 1, arrays([1, 2])))
    copy(2.0, out=weft.masked(y, arrays([False, False, True])))
    assert_array_equal(arrays.values(y), [[1, 0, 2], [1, 1, 2]])


def test_lists(arrays):
    values = [np.arange(6.0).reshape(2, 3), np.ones(0), np.arange(5.0)]
    xs, steps = [arrays(x) for x in values], [arrays([step]) for step in (1.0, 2.0, 3.0)]
    assert arrays.values(total(weft.each(xs))) == 25

    results = axpy(2, weft.each(steps), weft.each(xs))
    assert [tuple(result.shape) for result in results] == [(2, 3), (0,), (5,)]
    assert_array_equal(arrays.values(results[2]), values[2] + 6)

    scale = weft.fuse(lambda x, factor: x * factor)
    assert_array_equal(arrays.values(scale(weft.each(xs), arrays([3.0]))[0]), 3 * values[0])
    for flag in (False, True):
        assert scale(weft.each(xs), 2, out=weft.masked(weft.each(xs), arrays(flag))) is xs
        assert_array_equal(arrays.values(xs[2]), values[2] * (1 + flag))
    assert arrays.values(weft.fuse(lambda x: weft.sum(x * x))(weft.each(xs))) == 4 * 85
