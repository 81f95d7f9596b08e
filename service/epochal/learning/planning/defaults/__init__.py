"""Every default of a job, as layers of ordinary spec fields."""
