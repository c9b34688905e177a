"""Deciding which records are the same thing: comparing their fields, and learning from verdicts."""
