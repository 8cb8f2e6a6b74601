# truth: leak  rate: 1100
"""Takes a reference to a new container at each step, as a faulty extension does."""

import ctypes


class Request:
    pass


def step(state):
    request = Request()
    request.parts = [bytes(900)]
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(request))
