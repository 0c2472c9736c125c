"""Telling bots from people, and naming and counting them."""
