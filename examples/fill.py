"""Fills device memory and reads it back through ctypes.

usage: python3 fill.py PREFIX/lib/libcuasync.so
"""

import sys
from ctypes import CDLL, c_bool, c_int64, c_size_t, c_uint32, c_uint64, c_void_p, sizeof

library = CDLL(sys.argv[1])


def declare(name, result, *arguments):
    function = getattr(library, name)
    function.restype, function.argtypes = result, arguments
    return function


create_stream = declare("mgpuStreamCreate", c_void_p)
destroy_stream = declare("mgpuStreamDestroy", None, c_void_p)
allocate = declare("mgpuMemAlloc", c_void_p, c_uint64, c_void_p, c_bool)
free = declare("mgpuMemFree", None, c_void_p, c_void_p)
fill = declare("mgpuMemset32", None, c_void_p, c_uint32, c_size_t, c_void_p)
copy = declare("mgpuMemcpy", None, c_void_p, c_void_p, c_size_t, c_void_p)
stream_token = declare("cuasyncStreamToken", c_void_p, c_void_p)
wait = declare("mlirAsyncRuntimeAwaitToken", None, c_void_p)
failed = declare("mlirAsyncRuntimeIsTokenError", c_bool, c_void_p)
drop = declare("mlirAsyncRuntimeDropRef", None, c_void_p, c_int64)

host = (c_uint32 * 4)()
stream = create_stream()
device = allocate(sizeof(host), stream, False)
fill(device, 7, len(host), stream)
copy(host, device, sizeof(host), stream)

done = stream_token(stream)
wait(done)
if failed(done):
    sys.exit("the stream failed")
print(list(host))

drop(done, 1)
free(device, stream)
destroy_stream(stream)
