"""The figures: one module each, one theme, and byte-stable export."""
