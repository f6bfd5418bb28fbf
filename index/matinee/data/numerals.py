"""Numbers as people write them."""

import numpy as np
from numpy.typing import NDArray

from matinee.data.grid import Column

# The digits are limited so that every match is finite as a float32.
NUMBER = r"[+-]?([0-9]{1,19}([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?[01]?[0-9])?"
_GROUPED = r"[0-9]{1,3}((,[0-9]{3}){2,}|(\.[0-9]{3}){2,}|([ '’][0-9]{3})+)([.,]0{1,2})?"


def parse_numbers(text: Column) -> NDArray[np.float64]:
    """NaN for what is not a number. A lone comma is a decimal point."""
    text = text.str.normalize("NFKC").str.replace("−", "-")
    grouped = text.str.fullmatch(_GROUPED)
    text = text.mask(grouped, text[grouped].str.replace(r"[.,]0{1,2}$|[^0-9]", "", regex=True))
    text = text.where(text.str.fullmatch(NUMBER)).str.replace(",", ".").str.removeprefix("+")
    return as_floats(text)


def as_floats(text: Column) -> NDArray[np.float64]:
    """Of text that holds only plain numbers. Arrow converts it many times faster than NumPy."""
    floats = text.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
    return np.require(floats, np.float64, "W")
