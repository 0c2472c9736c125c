"""`trodden explore`: the dashboard, served."""
