"""Tests that need root, for cgroups and network namespaces. `./dev test tests/root` runs them."""
