"""Speed and memory, side by side with the tools that ledgerpress replaces. See docs/performance.md."""
