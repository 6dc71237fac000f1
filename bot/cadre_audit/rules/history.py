"""What only history shows."""
