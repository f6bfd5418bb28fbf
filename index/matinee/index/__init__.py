"""FAISS indexes, sparse rows and top-k selection."""
