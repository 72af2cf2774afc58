"""What `./dev package` leaves in dist/. Run them with .ci/package."""
