"""What a model's folder says of it, whether transformers or haoping wrote it."""

import json
from pathlib import Path
from typing import Any

# haoping's default for each direction of each of ebla's layers.
LSTM_SIZE, LSTM_LAYERS = 768, 2


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def ebla_manifest(folder: Path) -> Any:
    """None for a folder of transformers'."""
    if not (folder / "haoping.json").exists():
        return None
    manifest = read_json(folder / "haoping.json")
    body = [(layer.get("hidden"), layer.get("layers")) for layer in manifest["network"]["body"]]
    if manifest["architecture"] != "ebla" or body != [(LSTM_SIZE, LSTM_LAYERS)]:
        raise SystemExit(f"{folder} is not an ebla model of the default size; `haoping export` converts an encoder")
    return manifest


def labels(folder: Path) -> list[str]:
    if manifest := ebla_manifest(folder):
        return manifest["labels"]
    names = read_json(folder / "config.json").get("id2label", {"0": "LABEL_0", "1": "LABEL_1"})
    return [names[str(index)] for index in range(len(names))]


def encoder_config(folder: Path) -> dict[str, Any]:
    """Under transformers' names."""
    manifest = ebla_manifest(folder)
    if not manifest:
        return read_json(folder / "config.json")
    names = {
        "vocab_size": "vocabulary",
        "hidden_size": "width",
        "num_hidden_layers": "layers",
        "num_attention_heads": "heads",
        "intermediate_size": "feed_forward",
        "hidden_act": "activation",
        "max_position_embeddings": "positions",
        "type_vocab_size": "token_types",
        "layer_norm_eps": "norm_epsilon",
    }
    return {theirs: manifest["network"]["embedding"][ours] for theirs, ours in names.items()}


def operations_per_token(folder: Path, with_lstm: bool) -> int:
    """Forward: a multiplication and an addition for each weight of every layer, whatever an engine skips."""
    config = encoder_config(folder)
    width = config["hidden_size"]
    weights = config["num_hidden_layers"] * (4 * width * width + 2 * width * config["intermediate_size"])
    if with_lstm:
        inputs = [width] + [2 * LSTM_SIZE] * (LSTM_LAYERS - 1)
        weights += sum(2 * 4 * LSTM_SIZE * (size + LSTM_SIZE) for size in inputs)
    return 2 * weights
