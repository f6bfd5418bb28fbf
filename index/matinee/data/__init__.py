"""Files in, one clean `Dataset` out."""
