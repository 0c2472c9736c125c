"""Learning the site: which URLs are pages, and how it navigates."""
