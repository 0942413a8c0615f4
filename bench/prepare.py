"""Makes the checkpoints and exports that the contestants load."""

import argparse
import tempfile
from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from reviews import read_reviews

INPUTS = ["input_ids", "attention_mask"]


def calibration_batches(model: Path, reviews: Path) -> list[dict[str, torch.Tensor]]:
    tokenizer = AutoTokenizer.from_pretrained(model)
    encoded = (
        tokenizer(review.text, truncation=True, max_length=128, return_tensors="pt") for review in read_reviews(reviews)
    )
    return [{name: batch[name] for name in INPUTS} for batch in encoded]


def random_classifier(encoder: Path, reviews: Path, out: Path) -> None:
    """A fresh head gives every review one label and nearly one score, which any engine would
    match. So its logits are centred, and spread about as far as a trained head's."""
    torch.manual_seed(0)
    model = AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=3).eval()
    with torch.no_grad():
        logits = torch.cat([model(**b).logits for b in calibration_batches(encoder, reviews)])
        scale = 2 / logits.std(dim=0)
        model.classifier.weight.mul_(scale[:, None])
        model.classifier.bias.sub_(logits.mean(dim=0)).mul_(scale)
    model.save_pretrained(out)
    AutoTokenizer.from_pretrained(encoder).save_pretrained(out)


def plain_tokenizer(model: Path, _reviews: Path, out: Path) -> None:
    """Lets a peer tokenise as transformers does without the memory that importing it takes."""
    tokenizer = AutoTokenizer.from_pretrained(model).backend_tokenizer
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.save(str(out / "tokenizer.json"))


def export_onnx(model: Path, reviews: Path, folder: str) -> str:
    network = AutoModelForSequenceClassification.from_pretrained(model, attn_implementation="eager")
    example = calibration_batches(model, reviews)[0]
    path = f"{folder}/f32.onnx"
    torch.onnx.export(
        network.eval(),
        (),
        path,
        kwargs=example,
        input_names=INPUTS,
        output_names=["logits"],
        dynamic_axes={name: {0: "batch", 1: "length"} for name in INPUTS},
        opset_version=17,
        dynamo=False,
    )
    return path


def onnxruntime_int8(model: Path, reviews: Path, out: Path) -> None:
    from onnx import TensorProto
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    with tempfile.TemporaryDirectory(dir=out.parent) as folder:
        fused = optimize_model(export_onnx(model, reviews, folder), model_type="bert")
        print(fused.get_fused_operator_statistics())
        options = {"DefaultTensorType": TensorProto.FLOAT}
        quantize_dynamic(fused.model, out / "model.onnx", per_channel=True, extra_options=options)


def openvino_int8(model: Path, reviews: Path, out: Path) -> None:
    import nncf
    import openvino

    batches = [{k: v.numpy() for k, v in b.items()} for b in calibration_batches(model, reviews)]
    with tempfile.TemporaryDirectory(dir=out.parent) as folder:
        converted = openvino.convert_model(export_onnx(model, reviews, folder))
        kind = nncf.ModelType.TRANSFORMER
        quantised = nncf.quantize(converted, nncf.Dataset(batches), model_type=kind)
        openvino.save_model(quantised, out / "model.xml")


def main() -> None:
    steps = (random_classifier, plain_tokenizer, onnxruntime_int8, openvino_int8)
    makers = {step.__name__: step for step in steps}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=makers)
    parser.add_argument("model", type=Path)
    parser.add_argument("calibration_reviews", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    makers[options.what](options.model, options.calibration_reviews, options.out)


if __name__ == "__main__":
    main()
