"""From a table and a unit to its specs."""
