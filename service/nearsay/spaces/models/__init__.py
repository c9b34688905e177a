"""Spaces that are made from a pretrained model's table of subword pieces."""
