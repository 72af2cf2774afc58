"""The scripts that every client must pass, and their runner. See docs/client-protocol.md."""
