"""Training with torch, in a process of its own."""
