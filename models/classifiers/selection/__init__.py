"""Which networks `auto` tries and keeps, how they are blended, and how their scores are calibrated."""
