"""Running a job's nodes in a child process."""
