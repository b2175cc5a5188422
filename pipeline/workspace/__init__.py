"""The folder that `--out` names: its layout, locks, permissions, history, cleaning and repair."""
