"""Turn a result into things people read: summaries, plots and report files."""
