"""Who each person is: ids, background, groups and weights."""
