"""Versions, the event log, and how both are written down."""
