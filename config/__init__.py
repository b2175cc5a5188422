"""What all other folders may import: settings, errors, progress events and the pattern of a word."""
