"""Errors in units in the last place, and the worst of each function's, for --worst-errors."""

import ml_dtypes
import numpy as np

# By function, then by device and dtype.
worst = {}


def unit_in_last_place(magnitude, dtype):
    info = ml_dtypes.finfo(dtype)
    clipped = np.clip(magnitude, np.longdouble(info.smallest_normal), np.longdouble(info.max))
    return np.ldexp(np.longdouble(info.eps), np.frexp(clipped)[1] - 1)


def errors_in_units(found, exact, dtype, least_magnitude=0):
    """Of real or complex values. What `dtype` cannot hold must be infinite, and NaN must be NaN."""
    found = found.astype(exact.dtype)
    unit = unit_in_last_place(np.fmax(abs(exact), least_magnitude), dtype)
    if np.iscomplexobj(exact):
        return np.nan_to_num(abs(found - exact) / unit, nan=np.inf, posinf=np.inf)
    # An infinity stands for any number past the largest.
    largest = np.longdouble(ml_dtypes.finfo(dtype).max)
    past = largest + unit_in_last_place(largest, dtype)
    distance = abs(np.clip(found, -past, past) - np.clip(exact, -past, past))
    errors = np.where(np.isinf(exact) & (found != exact), np.inf, distance / unit)
    return np.where(
        np.isnan(found) | np.isnan(exact),
        np.where(np.isnan(found) == np.isnan(exact), 0, np.inf),
        errors,
    )


def record(function, is_gpu, dtype, error):
    column = f"{'GPU' if is_gpu else 'CPU'}, {dtype}"
    row = worst.setdefault(function, {})
    row[column] = max(row.get(column, 0), float(error))


def table():
    columns = sorted({column for row in worst.values() for column in row})
    yield f"| Function | {' | '.join(columns)} |"
    yield "|---|" + "--:|" * len(columns)
    for function, row in sorted(worst.items()):
        if max(row.values()) > 0.501:
            cells = (f"{row[column]:.1f}" if column in row else "" for column in columns)
            yield f"| {function} | {' | '.join(cells)} |"
