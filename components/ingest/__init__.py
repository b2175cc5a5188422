"""The passes that check, split and shuffle rows."""
