"""The results folder: its manifest, who owns it, and how its files are replaced."""
