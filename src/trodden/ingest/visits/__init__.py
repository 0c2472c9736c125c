"""Page views to visits: sessionising, the papers' further steps, secrets, dates and filters."""
