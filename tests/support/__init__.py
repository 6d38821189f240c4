"""What the end-to-end tests, the benchmark and the evaluation share."""
