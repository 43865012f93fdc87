"""Usage: peers.py ENGINE THREADS NETWORK BATCH CACHE PRECISION RESULT.

A worker, as harness.py describes. Each engine runs at its best settings for that precision, with
its buffers bound once where it allows that.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from case import LEARNING_RATE, MOMENTUM, Case

# What to time, and how to get its result afterwards.
Engine = tuple[Callable[[], object], Callable[[], Any]]


def onnxruntime(case: Case, x: np.ndarray, threads: int) -> Engine:
    import onnxruntime as ort

    ort.disable_telemetry_events()
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_free_dimension_override_by_name("batch", case.batch)
    session = ort.InferenceSession(case.onnx_file, options, ["CPUExecutionProvider"])
    y = np.empty(session.get_outputs()[0].shape, np.float32)
    binding = session.io_binding()
    binding.bind_cpu_input("input", x)
    binding.bind_output("output", "cpu", 0, np.float32, y.shape, y.ctypes.data)
    return lambda: session.run_with_iobinding(binding), lambda: y


def openvino(case: Case, x: np.ndarray, threads: int) -> Engine:
    # Without its telemetry package, OpenVINO does not report being imported.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino as ov

    core = ov.Core()
    model = core.read_model(case.onnx_file)
    model.reshape(list(x.shape))
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,
    }
    if case.precision == "f32":
        settings["INFERENCE_PRECISION_HINT"] = "f32"
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    request.set_input_tensor(ov.Tensor(x, shared_memory=True))
    # The native method, without the Python wrapper that sorts through its arguments on each call.
    infer = ov._pyopenvino.InferRequest.infer
    return lambda: infer(request, {}, True, False), lambda: request.get_output_tensor().data


def ncnn(case: Case, x: np.ndarray, threads: int) -> Engine:
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = threads
    net.opt.use_vulkan_compute = net.opt.use_bf16_storage = False
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    net.load_param(str(case.folder / "model.ncnn.param"))
    net.load_model(str(case.folder / "model.ncnn.bin"))
    samples = [ncnn.Mat(sample).clone() for sample in x]
    outputs = [None] * len(samples)

    def infer() -> None:
        for index, sample in enumerate(samples):
            extractor = net.create_extractor()
            extractor.input("in0", sample)
            outputs[index] = extractor.extract("out0")[1]

    return infer, lambda: [np.array(output) for output in outputs]


def mnn(case: Case, x: np.ndarray, threads: int) -> Engine:
    import MNN

    interpreter = MNN.Interpreter(str(case.folder / "model.mnn"))
    session = interpreter.createSession({"numThread": threads, "precision": "high"})
    source = interpreter.getSessionInput(session)
    interpreter.resizeTensor(source, x.shape)
    interpreter.resizeSession(session)
    target = interpreter.getSessionOutput(session)

    def plain(array: np.ndarray) -> Any:
        return MNN.Tensor(array.shape, MNN.Halide_Type_Float, array, MNN.Tensor_DimensionType_Caffe)

    given, wanted = plain(x), plain(np.zeros(target.getShape(), np.float32))

    def infer() -> None:
        # The session's tensors are in its own layout, and it reuses the input's memory.
        source.copyFrom(given)
        interpreter.runSession(session)
        target.copyToHostTensor(wanted)

    return infer, wanted.getData


def iree(case: Case, x: np.ndarray, threads: int) -> Engine:
    from iree import runtime

    runtime.flags.parse_flags(f"--task_topology_group_count={threads}")
    driver = "local-sync" if threads == 1 else "local-task"
    module = runtime.load_vm_flatbuffer_file(str(case.folder / "model.vmfb"), driver=driver)
    infer = module.main_graph
    given = runtime.asdevicearray(runtime.get_device(driver), x)
    return lambda: infer(given), lambda: infer(given).to_host()


def torch_input(x: np.ndarray, threads: int) -> Any:
    import torch

    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    tensor = torch.from_numpy(x)
    return tensor.to(memory_format=torch.channels_last) if x.ndim == 4 else tensor


def pytorch(case: Case, x: np.ndarray, threads: int) -> Engine:
    import torch

    torch.set_grad_enabled(False)
    tensor = torch_input(x, threads)
    model = torch.jit.load(case.folder / "model.pt")
    return lambda: model(tensor), lambda: model(tensor).numpy()


def model_and_labels(case: Case) -> tuple[Any, np.ndarray]:
    """Without dropout, whose masks would differ from engine to engine."""
    from models import untrained, without_dropout
    from safetensors.torch import load_file

    model = without_dropout(untrained(case.network))
    model.load_state_dict(load_file(case.folder / "weights.safetensors"))
    return model, np.arange(case.batch) % 10


def training(step: Callable[[], float]) -> Engine:
    """The result is the loss of each of the first three steps."""
    losses = [step(), step(), step()]
    return step, lambda: losses


def pytorch_training(case: Case, x: np.ndarray, threads: int, compiled: bool = False) -> Engine:
    import torch

    model, classes = model_and_labels(case)
    tensor, labels = torch_input(x, threads), torch.from_numpy(classes)
    model.to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), LEARNING_RATE, MOMENTUM, fused=True)

    def loss_of(images: Any) -> Any:
        return torch.nn.functional.cross_entropy(model(images), labels)

    forward = torch.compile(loss_of, fullgraph=True) if compiled else loss_of

    def step() -> float:
        optimizer.zero_grad()
        loss = forward(tensor)
        loss.backward()
        optimizer.step()
        return loss.item()

    return training(step)


def jax(case: Case, x: np.ndarray, threads: int) -> Engine:
    # XLA sizes its pools by the CPUs that it may run on.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-threads:])
    from jax_training import training_step

    model, labels = model_and_labels(case)
    return training(training_step(model, x, labels))


ENGINES: dict[str, Callable[[Case, np.ndarray, int], Engine]] = {
    **{load.__name__: load for load in [onnxruntime, openvino, ncnn, mnn, iree, pytorch, jax]},
    "eager": pytorch_training,
    "compiled": lambda case, x, threads: pytorch_training(case, x, threads, compiled=True),
}


def median_microseconds(call: Callable[[], object], seconds: float) -> float:
    times = []
    now = time.perf_counter()
    deadline = now + seconds
    while now < deadline:
        start = time.perf_counter()
        call()
        now = time.perf_counter()
        times.append(now - start)
    return statistics.median(times) * 1e6


def main() -> None:
    engine, threads, *arguments, result_path = sys.argv[1:]
    case = Case.from_arguments(arguments)
    x = np.fromfile(case.folder / "input.f32", np.float32).reshape(case.shape)
    call, result = ENGINES[engine](case, x, int(threads))
    call()
    print("first", flush=True)
    np.asarray(result(), np.float32).tofile(result_path)
    print("ready {}", flush=True)
    for line in sys.stdin:
        print("median", median_microseconds(call, float(line)), flush=True)


if __name__ == "__main__":
    main()
