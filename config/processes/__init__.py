"""Our own processes: how they start and end, what they import, and how much of the machine they take."""
