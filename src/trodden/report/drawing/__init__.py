"""Tables and charts as HTML and SVG. They need no script, so the report and a notebook show the same thing."""
