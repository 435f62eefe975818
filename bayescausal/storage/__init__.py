"""A posterior as one netCDF file, and the migration from each earlier format."""
