"""A version plus the events since it was built, kept up to date while it is served."""
