"""A file for each model, and the registry that lists them. Importing the registry loads no framework."""
