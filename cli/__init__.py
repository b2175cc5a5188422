"""The `textmill` command: its entry point, the options that verbs share, and printing. Each verb has a file."""
