"""Holding ratings out, and measuring a model on them."""
