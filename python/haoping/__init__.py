"""Sentiment analysis of Chinese e-commerce reviews.

>>> import haoping
>>> haoping.Model().predict("制冷很快，声音也小，非常满意")["label"]
'positive'
"""

from ._model import Model, train
from ._native import VERSION as __version__
from ._types import Alert, Mark, Mention, Prediction

__all__ = ["Alert", "Mark", "Mention", "Model", "Prediction", "__version__", "train"]
