"""Adds two vectors with Triton. See docs/driver.md."""

import numpy as np
import triton
import triton.language as tl
from without_torch import DeviceArray, activate, to_device


@triton.jit
def add(x: tl.tensor, y: tl.tensor, out: tl.tensor, n: tl.int32, block: tl.constexpr) -> None:
    i = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(out + i, tl.load(x + i, mask=i < n) + tl.load(y + i, mask=i < n), mask=i < n)


activate()
x = to_device(np.arange(1000, dtype=np.float32))
out = DeviceArray([1000], np.float32)
add[(4,)](x, x, out, 1000, block=256)
print(out.numpy()[-3:])
