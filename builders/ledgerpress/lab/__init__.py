"""Runs context policies over a workload and writes ledgers. Nothing downstream treats them specially."""
