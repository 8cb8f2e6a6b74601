"""Who allocated what a leaking cell loses. heaptrack, tracemalloc and gc do the profiling."""
