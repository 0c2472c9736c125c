"""Blocks to HTML and SVG, the same way for a file, the live page and a notebook."""
