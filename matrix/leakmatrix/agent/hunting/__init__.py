"""What `leakmatrix hunt` runs inside the environment."""
