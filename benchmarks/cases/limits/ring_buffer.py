# truth: no-leak
import numpy as np

N = 3_000_000
buf = np.zeros((N, 16), dtype="float32")  # replay ring buffer, 192 MB, fixed
for i in range(100):
    buf[i % N] = 1.0
