-- How many cells its bags are filed in. With none, it has a graph (layouts 1 and 2) or is small enough to scan.
ALTER TABLE index_version ADD cells integer NOT NULL DEFAULT 0;
