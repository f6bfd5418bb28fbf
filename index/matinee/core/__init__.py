"""Ids, ratings, the catalogue, events and errors: what every other package speaks of."""
