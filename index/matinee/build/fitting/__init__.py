"""Fitting the models that need no torch, and their indexes."""
