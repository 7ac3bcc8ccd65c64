"""Workloads: what a run is asked to do, made from a seed."""
