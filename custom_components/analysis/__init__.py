"""Volumes, function, quality checks and metrics, from masks of shape (X, Y, Z, frames)."""
