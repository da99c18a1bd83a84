"""A MIMIC analysis from sample to tables: fit, anchors, tests, and what follows from them."""
