"""Repeating an evaluation at set times, and holding back a new version that scores worse."""
