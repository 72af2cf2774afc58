"""Measures the shipped binary beside client-go and beside the floor. See docs/performance.md."""
