"""Run context policies over a workload and write their ledgers."""
