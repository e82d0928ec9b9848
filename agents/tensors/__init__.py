"""What networks and learners need of torch: formulas, devices, generators and mapping."""
