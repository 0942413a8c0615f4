"""Makes the checkpoints and exports that the contestants load."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import BertTokenizer

import networks
from onnx_attention import WithFusedAttention
from reviews import read_reviews
from shapes import ebla_manifest, read_json

INPUTS = ["input_ids", "attention_mask"]


def tokenizer_of(model: Path) -> Any:
    """Reads text as haoping does, but for the cleaning that haoping's own models add."""
    if manifest := ebla_manifest(model):
        tokenizer = Tokenizer.from_str(read_json(model / "vocabulary.json")["tokenizer_json"])
    else:
        tokenizer = BertTokenizer.from_pretrained(model).backend_tokenizer
    tokenizer.no_padding()
    tokenizer.no_truncation()
    if manifest and (limit := manifest["text"]["max_tokens"]):
        tokenizer.enable_truncation(limit)
    return tokenizer


def calibration_batches(model: Path, reviews: Path) -> list[dict[str, torch.Tensor]]:
    tokenizer = tokenizer_of(model)
    rows = (torch.tensor([tokenizer.encode(review.text[:126]).ids]) for review in read_reviews(reviews))
    return [dict(zip(INPUTS, (ids, torch.ones_like(ids)), strict=True)) for ids in rows]


def random_classifier(encoder: Path, reviews: Path, out: Path) -> None:
    """A fresh head gives every review one label and nearly one score, which any engine would
    match. So its logits are centred, and spread about as far as a trained head's."""
    torch.manual_seed(0)
    network = networks.load(encoder, num_labels=3)
    with torch.no_grad():
        logits = torch.cat([network(**batch) for batch in calibration_batches(encoder, reviews)])
        scale = 2 / logits.std(dim=0)
        network.model.classifier.weight.mul_(scale[:, None])
        network.model.classifier.bias.sub_(logits.mean(dim=0)).mul_(scale)
    network.model.save_pretrained(out)
    BertTokenizer.from_pretrained(encoder).save_pretrained(out)


def tokenizer(model: Path, _reviews: Path, out: Path) -> None:
    """Lets a peer tokenise without the time and memory that importing transformers takes."""
    tokenizer_of(model).save(str(out / "tokenizer.json"), pretty=False)


def export_onnx(model: Path, reviews: Path, folder: str, fused: bool = False) -> str:
    path, network = f"{folder}/f32.onnx", networks.load(model, attn_implementation="eager")
    torch.onnx.export(
        WithFusedAttention(network).eval() if fused else network,
        (),
        path,
        kwargs=calibration_batches(model, reviews)[0],
        input_names=INPUTS,
        output_names=["logits"],
        dynamic_axes={name: {0: "batch", 1: "length"} for name in INPUTS},
        opset_version=17,
        dynamo=False,
    )
    return path


def onnxruntime(model: Path, reviews: Path, out: Path, narrow: bool = False) -> None:
    from onnx import TensorProto, helper, load
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import FusionOptions, optimize_model

    fusions = FusionOptions("bert")
    # It would take the attention's lengths for a mask.
    fusions.enable_embed_layer_norm = False
    with tempfile.TemporaryDirectory(dir=out.parent) as folder:
        fused = optimize_model(export_onnx(model, reviews, folder, fused=True), "bert", optimization_options=fusions)
        # The quantiser passes over an LSTM whose input has no stated type.
        for node in fused.get_nodes_by_op_type("LSTM"):
            fused.model.graph.value_info.append(helper.make_tensor_value_info(node.input[0], TensorProto.FLOAT, None))
        options = {"DefaultTensorType": TensorProto.FLOAT}
        quantize_dynamic(fused.model, out / "model.onnx", per_channel=True, reduce_range=narrow, extra_options=options)
    if left := {node.op_type for node in load(out / "model.onnx").graph.node} & {"Attention", "LSTM"}:
        raise SystemExit(f"ONNX Runtime left {left} in f32, so it would be no fair peer")


def onnxruntime_without_vnni(model: Path, reviews: Path, out: Path) -> None:
    """x86 then adds byte products in 16 bits, which weights of more than 7 bits overflow."""
    onnxruntime(model, reviews, out, narrow=True)


def openvino(model: Path, reviews: Path, out: Path) -> None:
    import nncf
    from openvino import convert_model, save_model

    batches = [{k: v.numpy() for k, v in b.items()} for b in calibration_batches(model, reviews)]
    with tempfile.TemporaryDirectory(dir=out.parent) as folder:
        converted = convert_model(export_onnx(model, reviews, folder))
        quantised = nncf.quantize(converted, nncf.Dataset(batches), model_type=nncf.ModelType.TRANSFORMER)
        save_model(quantised, out / "model.xml")


def ctranslate2(model: Path, _reviews: Path, out: Path) -> None:
    """It converts the encoder and the pooler. The last layer is kept beside them."""
    from ctranslate2.converters import TransformersConverter

    classifier = networks.load(model).model
    encoder = classifier.base_model
    # The converter asks for this setting, which transformers 5 no longer writes.
    encoder.config.position_embedding_type = "absolute"
    with tempfile.TemporaryDirectory(dir=out.parent) as folder:
        encoder.save_pretrained(folder)
        BertTokenizer.from_pretrained(model).save_pretrained(folder)
        TransformersConverter(folder).convert(str(out), quantization="int8", force=True)
    for name, values in classifier.classifier.state_dict().items():
        np.save(out / name, values.numpy())


def main() -> None:
    steps = (random_classifier, tokenizer, onnxruntime, onnxruntime_without_vnni, openvino, ctranslate2)
    makers: dict[str, Any] = {step.__name__: step for step in steps}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=makers)
    parser.add_argument("model", type=Path)
    parser.add_argument("calibration_reviews", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    makers[options.what](options.model, options.calibration_reviews, options.out)


if __name__ == "__main__":
    main()
