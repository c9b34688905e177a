"""The one store of what `duplicates`, `match`, `topics` and `classify` found."""
