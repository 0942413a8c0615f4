"""Exports BERT's attention as ONNX Runtime's fused operator.

Its optimiser would fuse it, but no longer recognises the graph that transformers makes.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn


class Attention(torch.autograd.Function):
    @staticmethod
    def forward(_context: Any, states: Tensor, *_: object) -> Tensor:
        """Runs only for the trace, which needs no more than the shape."""
        return states.clone()

    @staticmethod
    def symbolic(graph: Any, states: Any, weight: Any, bias: Any, lengths: Any, heads: int) -> Any:
        fused = graph.op("com.microsoft::Attention", states, weight, bias, lengths, num_heads_i=heads)
        return fused.setType(states.type())


def attend(layer: Any, lengths: Tensor, states: Tensor, *_: object, **_named: object) -> tuple[Tensor, None]:
    return Attention.apply(states, layer.fused_weight, layer.fused_bias, lengths, layer.num_attention_heads), None


class WithFusedAttention(nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network
        self.layers = [module for module in network.modules() if hasattr(module, "query")]
        for layer in self.layers:
            parts = (layer.query, layer.key, layer.value)
            layer.register_buffer("fused_weight", torch.cat([part.weight for part in parts]).detach().T.contiguous())
            layer.register_buffer("fused_bias", torch.cat([part.bias for part in parts]).detach())

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        lengths = attention_mask.sum(dim=1).int()
        for layer in self.layers:
            layer.forward = partial(attend, layer, lengths)
        return self.network(input_ids, attention_mask)
