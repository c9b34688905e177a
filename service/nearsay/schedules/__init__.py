"""Repeating an evaluation at set times, and holding back a new version that scores worse.

One run of a schedule is called a *firing* in the code, since a "run" is already the record of one evaluation.
"""
