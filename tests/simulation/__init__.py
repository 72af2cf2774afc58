"""The election on simulated time. Its Python part removes one rule at a time."""
