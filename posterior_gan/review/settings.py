"""The few parameters that a review needs. It runs as well where there is no project."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from posterior_gan.judge.model import DEFAULT_MODEL
from posterior_gan.params import Params, load_params
from posterior_gan.params.schema import Own

_DETECTED = Own.model_validate(dict.fromkeys(Own.model_fields) | {"mask": True})


@dataclass(frozen=True)
class Settings:
    """As in params.yaml, with a new project's values."""

    own: Own = _DETECTED
    pause: float = 2.0
    language: str = "en"
    judge: str = DEFAULT_MODEL
    device: str = "auto"
    precision: str = "auto"

    @classmethod
    def of(cls, params: Params) -> Self:
        return cls(
            own=params.own,
            pause=params.opensubtitles.pause,
            language=params.language,
            judge=params.coherence.model,
            # A project that trains on a GPU may be reviewed where there is none.
            device="cpu" if params.device == "cpu" else "auto",
            precision=params.precision,
        )

    @classmethod
    def here(cls) -> Self:
        """Those of the project in the working folder, if that is one."""
        return cls.of(load_params()) if Path("stages").is_dir() else cls()
