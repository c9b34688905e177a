"""Long batches of searches, as jobs whose hits are stored."""
