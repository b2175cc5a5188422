"""A file for each table format, and the rules that find its columns and its layout."""
