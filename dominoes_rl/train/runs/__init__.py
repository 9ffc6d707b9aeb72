"""What surrounds an algorithm: the run folder, checkpoints, reports, ranks and the device."""
