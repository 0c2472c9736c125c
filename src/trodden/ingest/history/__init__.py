"""Adding logs to a store, and erasing from it."""
