"""What people have said of pairs of records: that they are the same thing, or that they are different."""
