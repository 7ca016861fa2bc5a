"""What a model may learn of the data."""
