"""Checks that the stand-in for the driver computes as a GPU does, and catches what it should."""

import ctypes
import sys
from ctypes import byref, c_int, c_size_t, c_void_p
from pathlib import Path

import numpy as np

INVALID_VALUE, INVALID_CONTEXT, INVALID_PTX = 1, 201, 218
ILLEGAL_ADDRESS, ILLEGAL_INSTRUCTION, MISALIGNED = 700, 715, 716
cuda = ctypes.CDLL("libcuda.so.1")
ptx = Path(sys.argv[1]).read_bytes()
values = np.arange(1, 65, dtype=np.float32)


def call(name, *arguments):
    status = getattr(cuda, name)(*arguments)
    assert status == 0, f"{name} returned {status}"


def create(name, *arguments):
    handle = c_void_p()
    call(name, byref(handle), *arguments)
    return handle


def upload(array, stream=None):
    address = create("cuMemAlloc_v2", c_size_t(array.nbytes))
    call("cuMemcpyAsync", address, array.ctypes, c_size_t(array.nbytes), stream)
    return address


def download(address, count=64, stream=None):
    array = np.empty(count, np.float32)
    call("cuMemcpyAsync", array.ctypes, address, c_size_t(array.nbytes), stream)
    return array


def kernel(name):
    return create("cuModuleGetFunction", create("cuModuleLoadData", ptx), name.encode())


def pointers(arguments):
    return (c_void_p * len(arguments))(*map(ctypes.addressof, arguments))


def launch(function, *arguments, blocks=1, threads=64, shared=0, stream=None):
    shape = blocks, 1, 1, threads, 1, 1, shared
    return cuda.cuLaunchKernel(function, *shape, stream, pointers(arguments), None)


def reverse(count=64, waiters=64, meeters=64, shared=256):
    result = upload(values)
    limits = map(c_int, (count, waiters, meeters))
    assert launch(kernel("reverse"), result, upload(values[:count]), *limits, shared=shared) == 0
    return cuda.cuCtxSynchronize() or download(result)


def test_partial_warps():
    x = upload(values)
    launch(kernel("increment"), x, x, blocks=3, threads=20)
    assert (download(x) == values + (values <= 60)).all()


def test_fresh_memory_is_poisoned():
    assert np.isnan(download(create("cuMemAlloc_v2", c_size_t(256)))).all()


def test_copies_fill_with_zeros():
    assert (reverse(count=50)[::-1] == values * (values <= 50)).all()


def test_copies_land_only_when_waited_for():
    assert (np.isnan(reverse(waiters=40)[::-1]) == (values > 40)).all()


def test_missing_barrier():
    assert np.isnan(reverse(meeters=0)).sum() == 32


def test_shared_bounds():
    assert reverse(shared=252) == ILLEGAL_ADDRESS


def test_global_bounds():
    launch(kernel("increment"), upload(values), upload(values[:63]))
    assert cuda.cuCtxSynchronize() == cuda.cuCtxSynchronize() == ILLEGAL_ADDRESS


def test_alignment():
    x = upload(values)
    launch(kernel("increment"), x, c_void_p(x.value + 2), threads=1)
    assert cuda.cuCtxSynchronize() == MISALIGNED


def test_launch_limits():
    function, x = kernel("increment"), upload(values)
    assert launch(function, x, x, threads=1025) == INVALID_VALUE
    assert launch(function, x, x, shared=49 << 10) == INVALID_VALUE
    assert cuda.cuFuncSetAttribute(function, 8, 100 << 10) == INVALID_VALUE
    call("cuFuncSetAttribute", function, 8, 99 << 10)
    assert launch(function, x, x, shared=99 << 10) == 0


def test_unknown_instruction():
    text = ptx.replace(b"add.rn.f32", b"add.rz.f32")
    assert cuda.cuModuleLoadData(byref(c_void_p()), text) == INVALID_PTX


def test_tensor_cores():
    random = np.random.default_rng(0)
    a, b, c = (random.uniform(-1, 1, (rows, 8)).astype(np.float32) for rows in (16, 8, 16))
    g, t = np.divmod(np.arange(32)[:, None], 4)
    of_d = g + [0, 0, 8, 8], 2 * t + [0, 1, 0, 1]
    d = upload(c[of_d])
    fragments = upload(a[g + [0, 8, 0, 8], t + [0, 0, 4, 4]]), upload(b[t + [0, 4], g])
    launch(kernel("multiply"), d, *fragments, threads=32)
    a, b = ((x.view(np.int32) & -0x2000).view(np.float32).astype(float) for x in (a, b))
    exact, got = (a @ b + c)[of_d].ravel(), download(d, 128)
    assert (abs(got) <= abs(exact)).all() and (abs(got - exact) < abs(np.spacing(got))).all()

    launch(kernel("multiply"), d, *fragments, threads=31)
    assert cuda.cuCtxSynchronize() == ILLEGAL_INSTRUCTION


def test_work_runs_only_when_waited_for():
    first, second = create("cuStreamCreate", 1), create("cuStreamCreate", 1)
    pinned, event = create("cuMemHostAlloc", c_size_t(256), 0), create("cuEventCreate", 0)
    launch(kernel("increment"), pinned, upload(values, first), stream=first)
    call("cuEventRecord", event, first)
    assert np.isnan(download(pinned, stream=second)).all()
    call("cuStreamWaitEvent", second, event, 0)
    assert (download(pinned, stream=second) == values + 1).all()


def test_graphs_keep_only_to_their_edges():
    class Parameters(ctypes.Structure):
        _fields_ = [("function", c_void_p), ("shape", c_int * 7), ("pointers", c_void_p * 2)]

    def run_chain(edges):
        graph, node = create("cuGraphCreate", 0), c_void_p()
        buffers = [upload(values) for _ in range(8)]
        for source, destination in zip(buffers, buffers[1:], strict=False):
            arguments = pointers([destination, source])
            shape = 1, 1, 1, 64, 1, 1, 0
            parameters = Parameters(kernel("increment"), shape, (ctypes.addressof(arguments), None))
            count = c_size_t(edges and node.value is not None)
            node = create("cuGraphAddKernelNode", graph, byref(node), count, byref(parameters))
        call("cuGraphLaunch", create("cuGraphInstantiateWithFlags", graph, c_size_t(0)), None)
        return download(buffers[-1])[0] - values[0]

    assert run_chain(edges=True) == 7
    assert run_chain(edges=False) < 7


call("cuInit", 0)
assert cuda.cuCtxSynchronize() == INVALID_CONTEXT
for test in [function for name, function in globals().items() if name.startswith("test_")]:
    call("cuCtxPushCurrent_v2", create("cuDevicePrimaryCtxRetain", 0))
    test()
    call("cuCtxPopCurrent_v2", None)
    call("cuDevicePrimaryCtxRelease_v2", 0)
