"""The small typed records that steps leave for each other and for later runs."""
