"""Training data, augmentation, the optimiser, schedules, checkpoints and validation."""
