"""What several items do together: to who passes, to the gaps between groups, and as bundles."""
