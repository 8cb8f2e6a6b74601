"""What can only be measured inside a process. The worker runs this code, and so does each Python child."""
