-- What went wrong in the worker's last trial step. It is NULL while the worker can run steps.
ALTER TABLE worker ADD fault text;
