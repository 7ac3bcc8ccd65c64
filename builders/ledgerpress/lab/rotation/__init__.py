"""Rotations: how material leaves the window. One module each."""
