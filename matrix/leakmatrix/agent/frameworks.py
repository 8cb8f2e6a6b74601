"""What the agent knows of frameworks. It only looks at those that the probe has imported."""

import sys

MYPY = False
if MYPY:
    from typing import Any, Callable


def drains():
    # type: () -> list[tuple[str, Callable[[], Any]]]
    """The calls that wait for queued work, each with its name as a user would write it."""
    found = []
    ndarray = getattr(sys.modules.get("mxnet"), "nd", None)
    if ndarray:
        found.append(("mx.nd.waitall()", ndarray.waitall))
    cuda = torch_cuda()
    if cuda:
        found.append(("torch.cuda.synchronize()", cuda.synchronize))
    return found


def device_allocator():
    # type: () -> dict[str, int]
    """MXNet keeps no such statistics, so its pool counts towards the driver's figure."""
    cuda = torch_cuda()
    if not cuda:
        return {}
    reserved = getattr(cuda, "memory_reserved", None) or cuda.memory_cached  # its name before torch 1.4
    return {"device_allocated": cuda.memory_allocated(), "device_reserved": reserved()}


def torch_cuda():
    # type: () -> Any
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    # `is_initialized()` reads this, but torch 1.1 lacks that function.
    return cuda if getattr(cuda, "_initialized", False) else None
