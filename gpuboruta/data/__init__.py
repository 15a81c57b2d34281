"""Any input, checked once and read as numbers. Knows containers and types; knows no forests or methods."""
