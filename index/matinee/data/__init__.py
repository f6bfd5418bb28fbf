"""Files in, one clean `Dataset` out."""

from matinee.data.loading import Input, Inputs, Reading, load, read

__all__ = ["Input", "Inputs", "Reading", "load", "read"]
