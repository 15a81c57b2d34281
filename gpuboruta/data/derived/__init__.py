"""Further readings of a column, such as a timestamp's hour. Each is tested like a column, on behalf of its source."""
