"""The information matrix and the sandwich."""
