"""DP-GAN's discriminator: a language model of responses, blind to the query."""

from torch import Tensor, nn

from posterior_gan.networks.lstm.layers import (
    after_start,
    run_lstm,
    target_log_probs,
    without_padding,
)
from posterior_gan.networks.protocol import Placed


class LanguageModel(Placed):
    def __init__(self, width: int, vocabulary_size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary_size, width)
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.output = nn.Linear(width, vocabulary_size)

    def log_probs(self, response: Tensor) -> Tensor:
        """log p(word | earlier words), and 0 at padding: [batch, words] -> the same."""
        with self.autocast():
            states = without_padding(
                response,
                lambda _, part: run_lstm(self.lstm, self.embedding(after_start(part[:, :-1])))[0],
            )
            return target_log_probs(states, self.output.weight, self.output.bias, response)
