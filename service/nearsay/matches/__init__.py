"""Finding the records that are the same thing, in two corpora or within one."""
