"""Indexes with cells, for tests whose subject is something else."""

# Gives a row if this session has read an index's cells since it last reported its statistics.
CELLS_READ = "SELECT 1 FROM pg_class WHERE relname ~ '^i[0-9]+_cell_pkey$' AND pg_stat_get_xact_numscans(oid) > 0"
