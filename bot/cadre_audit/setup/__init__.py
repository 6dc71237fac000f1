"""Setting up, and checking a set-up: what `init` and `doctor` are made of."""
