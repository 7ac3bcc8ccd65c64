"""Retentions: what outlives a rotation, and how the model gets it back. One module each."""
