"""The store, FAISS, and the `Recommender` over them: the one scoring path."""
