"""What a person cannot see."""
