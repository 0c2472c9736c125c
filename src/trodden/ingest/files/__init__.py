"""Files to parts of clean requests: which are logs, reading them, and lines given twice."""
