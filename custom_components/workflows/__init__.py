"""Ignite handlers, and the engine pieces that MONAI lacks."""
