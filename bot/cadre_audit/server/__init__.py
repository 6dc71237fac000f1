"""The webhook receiver: hooks that store a job, and workers that do it."""
