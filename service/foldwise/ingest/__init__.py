"""Read files into typed tables: uploads in `upload`, and rows to predict in `inputs`."""
