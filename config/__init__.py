"""Settings, errors and progress events. Everything may import this folder, and it imports no framework."""
