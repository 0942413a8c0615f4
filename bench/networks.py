"""The peers' networks in PyTorch. Each takes ids and a mask, and gives logits."""

from pathlib import Path
from typing import Any

from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification, BertConfig, BertModel

from shapes import LSTM_LAYERS, LSTM_SIZE, ebla_manifest, encoder_config, labels


class Classifier(nn.Module):
    def __init__(self, folder: Path, **settings: Any) -> None:
        super().__init__()
        self.model = AutoModelForSequenceClassification.from_pretrained(folder, **settings)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        return self.model(input_ids, attention_mask=attention_mask).logits


class Ebla(nn.Module):
    """As in the paper's code, the LSTM runs over padding, of which sorted batches have little."""

    def __init__(self, encoder: Any, classes: int) -> None:
        super().__init__()
        self.bert = encoder
        width = encoder.config.hidden_size
        self.lstm = nn.LSTM(width, LSTM_SIZE, LSTM_LAYERS, batch_first=True, dropout=0.1, bidirectional=True)
        self.attention = nn.Linear(2 * LSTM_SIZE, 1, bias=False)
        self.hidden, self.classifier = nn.Linear(2 * LSTM_SIZE, 64), nn.Linear(64, classes)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        states, _ = self.lstm(self.bert(input_ids, attention_mask=attention_mask).last_hidden_state)
        weights = self.attention(states.tanh()).masked_fill(attention_mask[..., None] == 0, -1e4).softmax(dim=1)
        return self.classifier(self.hidden((states * weights).sum(dim=1).relu()))


def load(folder: Path, **settings: Any) -> Any:
    """A trained classifier of transformers', or haoping's ebla, ready to predict."""
    if not ebla_manifest(folder):
        return Classifier(folder, **settings).eval()
    encoder = BertModel(BertConfig(**encoder_config(folder), **settings), add_pooling_layer=False)
    network = Ebla(encoder, len(labels(folder)))
    network.load_state_dict(load_file(folder / "model.safetensors"), assign=True)
    return network.eval()
