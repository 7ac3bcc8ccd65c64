"""One module for each built-in figure. Each has `NEEDS`, and a `draw` that gives None without it."""
