"""Each prediction peer, set up for bulk, for one review at a time, or for a quick start.

In bulk each thread runs a batch of its own, which is faster than sharing one. Otherwise they share it.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Batch = dict[str, NDArray[np.int64]]
Logits: TypeAlias = NDArray[np.float32]
Engine = Callable[[list[Batch]], list[Logits]]


class Setup(NamedTuple):
    folder: Path
    mode: str
    threads: int
    precision: str
    # Where a peer may keep its compiled model from one start to the next.
    compiled: Path

    @property
    def streams(self) -> int:
        return self.threads if self.mode == "bulk" else 1

    @property
    def threads_per_stream(self) -> int:
        return self.threads // self.streams

    def engine(self, classify: Callable[[Batch], Logits]) -> Engine:
        if self.streams == 1:
            return lambda batches: list(map(classify, batches))
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(self.streams)
        return lambda batches: list(pool.map(classify, batches))


def openvino_engine(setup: Setup) -> Engine:
    # Keeps the package from importing its converter, which it can do without.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    import openvino

    settings: dict[str, object] = {"INFERENCE_NUM_THREADS": setup.threads, "NUM_STREAMS": setup.streams}
    if setup.mode == "start":
        settings["CACHE_DIR"] = str(setup.compiled)
    model = openvino.Core().compile_model(setup.folder / "model.xml", "CPU", settings)
    if setup.streams == 1:
        request = model.create_infer_request()
        return setup.engine(lambda batch: request.infer(batch, share_inputs=True)[0])
    queue = openvino.AsyncInferQueue(model)

    def run(batches: list[Batch]) -> list[Logits]:
        logits: dict[int, Logits] = {}
        queue.set_callback(lambda done, i: logits.update({i: done.output_tensors[0].data.copy()}))
        for index, batch in enumerate(batches):
            queue.start_async(batch, index)
        queue.wait_all()
        return [logits[index] for index in range(len(batches))]

    return run


def onnxruntime_engine(setup: Setup) -> Engine:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = setup.threads_per_stream
    model, optimised = setup.folder / "model.onnx", setup.compiled / "optimised.onnx"
    if setup.mode == "start" and optimised.exists():
        model = optimised
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.add_session_config_entry("session.disable_prepacking", "1")
    elif setup.mode == "start":
        options.optimized_model_filepath = str(optimised)
        # Weights in a file of their own are mapped, not read.
        options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "weights")
    session = onnxruntime.InferenceSession(model, options)
    return setup.engine(lambda batch: np.asarray(session.run(None, batch)[0]))


def ctranslate2_engine(setup: Setup) -> Engine:
    from ctranslate2 import Encoder

    threads = {"inter_threads": setup.streams, "intra_threads": setup.threads_per_stream}
    encoder = Encoder(str(setup.folder), compute_type=setup.precision, **threads)
    weight, bias = (np.load(setup.folder / f"{name}.npy") for name in ("weight", "bias"))

    def classify(batch: Batch) -> Logits:
        rows = [ids[mask == 1].tolist() for ids, mask in zip(batch["input_ids"], batch["attention_mask"], strict=True)]
        return np.array(encoder.forward_batch(rows).pooler_output) @ weight.T + bias

    return setup.engine(classify)


def pytorch_engine(setup: Setup) -> Engine:
    import torch

    import networks

    network = networks.load(setup.folder).to({"bf16": torch.bfloat16, "f32": torch.float32}[setup.precision])

    def classify(batch: Batch) -> Logits:
        torch.set_num_threads(setup.threads_per_stream)
        with torch.inference_mode():
            return np.asarray(network(**{name: torch.from_numpy(values) for name, values in batch.items()}).float())

    return setup.engine(classify)


ENGINES = {
    "openvino": openvino_engine,
    "onnxruntime": onnxruntime_engine,
    "ctranslate2": ctranslate2_engine,
    "pytorch": pytorch_engine,
}
