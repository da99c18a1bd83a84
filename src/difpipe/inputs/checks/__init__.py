"""Notice input that reads without error and is still wrong."""
