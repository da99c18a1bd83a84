"""Item models, and what the responses say of each item."""
