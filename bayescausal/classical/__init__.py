"""Classical causal searches, whose answers become candidate graphs for the evidence to weigh."""
