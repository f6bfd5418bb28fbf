"""Training, neighbours, evaluation and publishing."""
