"""What is stale, and in what order to make it."""
