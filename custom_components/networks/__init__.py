"""Torch modules that map one tensor to one tensor."""
