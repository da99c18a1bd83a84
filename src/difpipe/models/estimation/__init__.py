"""Maximise a likelihood, with or without anchors."""
