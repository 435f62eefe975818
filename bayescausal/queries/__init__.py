"""What happens if we act."""
