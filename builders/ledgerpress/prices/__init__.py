"""Dated rate cards."""
