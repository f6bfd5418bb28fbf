"""Fitting every model but the towers, and their indexes."""
