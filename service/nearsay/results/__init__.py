"""Storing and reading the results of every task."""
