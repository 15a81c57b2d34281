"""The class paths that pickles of format 1 hold. They exist only so that those pickles open."""
