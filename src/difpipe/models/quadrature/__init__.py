"""Integrate ability out of the likelihood."""
