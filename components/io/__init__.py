"""Reading and writing TFX artifacts, and the store that Beam's workers share."""
