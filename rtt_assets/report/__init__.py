"""Results as people see them: figures, tables, pages and the terminal. Frames in, bytes out."""
