"""What each line says alone: its page, referrer, client and agent. No address or whole agent leaves here."""
