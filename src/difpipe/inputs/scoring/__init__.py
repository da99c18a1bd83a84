"""Turn responses into scores, by the item table and the config's codes."""
