"""The `Recommender` and its stages: the one scoring path."""
