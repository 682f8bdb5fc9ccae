"""What all coils share, whatever drives them: calibrations, and the path of a rotation."""
