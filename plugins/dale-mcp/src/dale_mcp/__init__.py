"""Serves DALE to assistants and editors over the Model Context Protocol."""
