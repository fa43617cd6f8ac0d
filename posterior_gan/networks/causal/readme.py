"""The model card that Hugging Face shows for a saved folder."""

import yaml

from posterior_gan.common.hub import PINNED, local_model
from posterior_gan.networks.card import Card
from posterior_gan.params.schema import Causal

_CORPORA = {
    "chitchat": "the Chit-Chat Challenge (Myers, Etchart and Fulda, 2020; MIT licence), which is "
    "unmoderated student chat",
    "dailydialog": "DailyDialog (Li, Su, Shen, Li, Cao and Niu, 2017; CC BY-NC-SA 4.0, so not for "
    "commercial use)",
    "opensubtitles": "OpenSubtitles (OPUS, from opensubtitles.org; for research use)",
    "own": "its maker's own conversations",
}


def model_card(card: Card, shape: Causal) -> str:
    header = {"library_name": "transformers", "pipeline_tag": "text-generation"}
    if folder := local_model(shape.name):
        base = f"the local model `{folder.resolve().name}`"
    else:
        revision = shape.revision or PINNED.get(shape.name, "main")
        base, header["base_model"] = f"{shape.name} (revision {revision})", shape.name
    made = "It was not trained."
    if card.corpus:
        how = (
            f"with LoRA of rank {shape.lora}, merged into the weights" if shape.lora else "in full"
        )
        game = "" if card.name == "generator" else f", and is the system `{card.name}` of that run"
        masked = "E-mail addresses and long numbers were masked, but names were not. "
        made = (
            f"It was fine-tuned on {_CORPORA.get(card.corpus, card.corpus)}, {how}, under preset "
            f"`{card.preset}` with seed {card.seeds}{game}.\n\n{masked * card.tokeniser.mask}"
            "It can repeat what it was trained on, and has had no safety training here."
        )
    return f"""---
{yaml.safe_dump(header)}---

# {card.name}

A chat model made with posterior-gan from {base}. {made}
The terms of its base model and of any corpus apply to it.

```python
from transformers import pipeline

chat = pipeline("text-generation", model="path/to/this/folder", do_sample=False)
print(chat([{{"role": "user", "content": "Hello!"}}])[0]["generated_text"][-1]["content"])
```
"""
