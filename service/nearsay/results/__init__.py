"""The one store of what the tasks' jobs found."""
