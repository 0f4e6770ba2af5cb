"""Users' tables, on their way to a file."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def columns_of(table: Any) -> list[tuple[str, NDArray[Any]]]:
    """The names and the dense columns of a dict or a DataFrame."""
    columns = []
    for name, values in table.items():
        column = np.asarray(values)
        is_real = column.dtype.kind in "biu" or column.dtype.char in "fd"
        if column.ndim != 1 or not is_real:
            raise TypeError(
                f"write: column {name!r} has dtype {column.dtype} and rank {column.ndim}, but must "
                "be bools, integers, float32 or float64 of rank 1"
            )
        columns.append((str(name), np.require(column, column.dtype.newbyteorder("="), ["C", "A"])))
    return columns
