"""Finding cases, and reading and writing their files."""
