"""Make the recordings: real browsers and crawlers on real sites behind nginx, on loopback."""
