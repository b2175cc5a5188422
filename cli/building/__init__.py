"""The verbs that make a model, or the settings for one."""
