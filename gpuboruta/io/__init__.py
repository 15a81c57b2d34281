"""Reading and writing the table files of the command line."""
