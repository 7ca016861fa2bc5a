"""A small framework for composing conversations, and the dale chat command."""
