"""A file for each section of the settings. The docstring under a field is its entry in the manual."""
