"""Fitted spaces: the job that makes one, its teachers, and the test of whether it helped.

A fit adjusts a *base* space so that its text vectors imitate those of a *teacher*, which is a sentence encoder or the
user's own embeddings. A text is *taught* if the fit learns from the teacher's vector of it.
"""
