"""How people lay a report out: lines, headings, signatures and abbreviations."""
