"""Seals, hash chains and the project's own ledger format."""
