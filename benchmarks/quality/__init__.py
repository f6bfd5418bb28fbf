"""Matinee and its peers, on the splits and with the metrics of `matinee evaluate`."""
