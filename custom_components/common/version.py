"""The release. A record names the one that made its mask."""

__version__ = "0.4.0"
