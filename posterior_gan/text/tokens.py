"""Typed text to tokens and back."""

import re
import sys
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from types import ModuleType

from posterior_gan.common.errors import UserError
from posterior_gan.params.schema import Tokens
from posterior_gan.text.masking import MASKS, mask
from posterior_gan.text.vocabulary import MARKERS, UNKNOWN

_MASK = re.compile("|".join(map(re.escape, MASKS)))
_PLAIN_MARKS = str.maketrans(
    dict.fromkeys("’‘′`´", "'") | dict.fromkeys("“”", '"') | {"…": "..."}
) | dict.fromkeys(map(ord, "\0\ufeff\u200b\u00ad"))
_GLUED_SENTENCES = re.compile(
    r"(?<=[a-z]{2})([.?!]+)(?=[A-Z](?:[a-z' ]|$))|(?<![?!])([?!]+)(?=[^\W\d])"
)
# Corpora that were tokenised before: "let ' s", "don' t", "he 'll", "do n't".
_LOOSE_CLITIC = re.compile(r"(?<=\w) ?' ?(s|t|m|d|ll|ve|re)(?![\w'-])")
_LOOSE_WORD = re.compile(r"\b(o(?= ?' ?clock)|ma(?= ?' ?am\b)) ?' ?")
# spaCy takes quadratic time on a long run without spaces.
_CHUNK = re.compile(r"\S{1,200}")
_UNKNOWN = re.compile(MARKERS[UNKNOWN], re.IGNORECASE)
# More letters than a word has, of scripts without spaces: Chinese and Japanese, then Thai, Lao,
# Burmese and Khmer.
_UNSPACED = re.compile(
    r"[\u3040-\u30ff\u3400-\u9fff]{5,}|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{16,}"
)


class Tokeniser:
    """Lower-case Penn-style tokens, as GloVe has them."""

    def __init__(self, settings: Tokens) -> None:
        spacy = _import_spacy()  # Here, because it is slow and many importers never tokenise.
        self.settings = settings
        try:
            language = spacy.blank(settings.language)
        except ImportError as error:
            raise UserError(
                f"language: spaCy cannot tokenise {settings.language!r}. Use a code such as en, "
                f"de or xx (any language). spaCy says: {error}"
            ) from error
        self._spacy = language.tokenizer
        self._needs_spaces = isinstance(self._spacy, spacy.tokenizer.Tokenizer)
        if self._needs_spaces:
            # "id" and "wed" are words too, and "gon na" could not be put back together.
            rules = self._spacy.rules or {}
            self._spacy.rules = {text: rule for text, rule in rules.items() if not text.isalpha()}
        self._chunk_tokens = lru_cache(maxsize=500_000)(self._split)
        self.stop_words = frozenset(language.Defaults.stop_words)

    def __call__(self, text: str) -> str:
        """The tokens, joined by spaces."""
        if self.settings.mask:
            text = mask(text)
        if not text.isascii() or "`" in text or "\0" in text:
            text = unicodedata.normalize("NFC", text).translate(_PLAIN_MARKS)
        text = " ".join(_MASK.sub(r" \g<0> ", text).split())
        text = _GLUED_SENTENCES.sub(r"\1\2 ", text).lower()
        if self.settings.language == "en" and "'" in text:
            text = _LOOSE_WORD.sub(r"\1'", _LOOSE_CLITIC.sub(r"'\1", text))
        return " ".join(map(self._chunk_tokens, _CHUNK.findall(text)))

    def check(self, turns: Sequence[str], setting: str) -> None:
        """Refuse tokenised turns whose tokens are whole phrases. `setting` sets the language."""
        text = " ".join(turns)
        unsplit = sum(map(len, _UNSPACED.findall(text)))
        if self._needs_spaces and unsplit > 0.2 * len(text):
            raise UserError(
                f"The text has no spaces between its words, so the tokeniser for "
                f"{self.settings.language!r} would take each phrase for one word. Set {setting} to "
                "the text's own, such as ja or th, or to zh, which makes each character a token."
            )

    def _split(self, chunk: str) -> str:
        if chunk in MASKS:
            return chunk
        words = (token.text for token in self._spacy(chunk))
        return " ".join(f"< {word[1:-1]} >" if word in MARKERS else word for word in words)


class ScoringTokeniser(Tokeniser):
    """For metrics. Nothing is masked, and the `<unk>` that other systems print is one token."""

    def __init__(self, language: str) -> None:
        super().__init__(Tokens(language=language, mask=False))

    def __call__(self, text: str) -> str:
        parts = map(super().__call__, _UNKNOWN.split(text))
        return " ".join(f" {MARKERS[UNKNOWN]} ".join(parts).split())


def _import_spacy() -> ModuleType:
    """Without torch, which spaCy imports if it can: seconds and 200 MB that no tokeniser uses."""
    hidden = sys.modules.setdefault("torch", None) is None  # type: ignore[arg-type]
    try:
        import spacy
    finally:
        if hidden:
            del sys.modules["torch"]
    return spacy
