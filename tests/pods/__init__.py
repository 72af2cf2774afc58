"""Tests on real pods, with the built image and the packaged chart."""
