"""NumPy's accuracy tables, by the NumPy developers, from the folder that WEFT_ORACLE_DIR names.

They are numpy/_core/tests/data/umath-validation-set-NAME.csv in NumPy's source, here as NAME.csv. A
row is a dtype, an input's bits, the right result's bits and the error that NumPy allows itself.
"""

import csv
import os
from pathlib import Path

import numpy as np
import pytest

import weft

pytest.importorskip("ml_dtypes")
pytest.importorskip("mpmath")

import errors  # noqa: E402
import reference  # noqa: E402

FUNCTIONS = "arccos arctan cbrt exp exp2 log log1p sin sinh tanh"


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("table", FUNCTIONS.split())
def test_is_as_accurate_as_weft_promises(numpy_like, table, dtype):
    if "WEFT_ORACLE_DIR" not in os.environ:
        pytest.skip("WEFT_ORACLE_DIR is not set")
    with Path(os.environ["WEFT_ORACLE_DIR"], f"{table}.csv").open() as file:
        rows = [row for row in csv.reader(file) if row and row[0] == f"np.{dtype}"]
    assert len(rows) > 100
    bits = np.array(
        [[int(row[1], 16), int(row[2], 16)] for row in rows], dtype.replace("float", "uint")
    )
    x, right = bits.view(dtype).T

    name = table.replace("arc", "a")
    found = numpy_like.values(weft.fuse(getattr(weft, name))(numpy_like(x)))
    units = errors.errors_in_units(found, right.astype(np.longdouble), dtype)
    errors.record(f"{name}, in NumPy's table", numpy_like.is_gpu, dtype, units.max())
    assert units.max() <= reference.REAL_UNARY[name][1], f"{name}({x[units.argmax()]!r})"
