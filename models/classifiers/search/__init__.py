"""The search for better settings: what it may try, how it runs and judges its trials, and which of them it keeps."""
