"""The folder that `--out` names: its layout, locks, history and cleaning."""
