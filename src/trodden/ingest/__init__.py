"""Requests to `Sessions`: reading, duplicates, the site model, bots and sessionising."""
