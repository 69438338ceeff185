"""The command ``cardiac-mr``."""
