"""One module per format: recognise a path, yield records."""
