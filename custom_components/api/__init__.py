"""Segmenting and measuring from Python, in memory."""
