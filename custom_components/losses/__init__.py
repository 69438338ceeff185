"""Training losses, each called as ``loss(prediction, target)``."""
