"""Read one file into tokens and columns, before anything is scored."""
