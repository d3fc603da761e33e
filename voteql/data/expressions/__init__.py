"""What `derive` and `where` compute from the cells of a row."""
