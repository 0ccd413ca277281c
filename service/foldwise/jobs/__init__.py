"""Claim a job, run it in a worker process, record its end."""
