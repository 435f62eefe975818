"""The one correction of the simulator: what the rows say of each mean, beyond the fitted equations."""
