"""Draft a config from the data, for `difpipe init`."""
