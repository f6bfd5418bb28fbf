"""Files in, one clean `Dataset` out."""

from matinee.core.dataset import Dataset
from matinee.core.errors import DataError
from matinee.data.loading import Input, Inputs, Reading, load, read, read_catalog

__all__ = ["DataError", "Dataset", "Input", "Inputs", "Reading", "load", "read", "read_catalog"]
