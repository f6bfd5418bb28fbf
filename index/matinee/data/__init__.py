"""Files in, one clean `Dataset` out."""

from matinee.data.loading import load

__all__ = ["load"]
