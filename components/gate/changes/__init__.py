"""What changed in the data and the settings since the served version, and which changes are reasons to refuse."""
