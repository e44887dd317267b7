"""Other tools' exports. Each is known by its signature, and read by that tool's rules."""
