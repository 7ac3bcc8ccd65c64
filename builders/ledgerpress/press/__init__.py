"""Manuscripts and what is made from them: reading edition, PDF, site and report page."""
