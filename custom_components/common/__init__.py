"""What every other package may need."""
