"""The derived tables: one SQL file each, and Python only where text must be understood."""
