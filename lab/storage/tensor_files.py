"""A safetensors file with one text beside its tensors, a format number and a checksum."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from emcom.metrics.errors import InputError
from emcom.metrics.io.formats import check_format


@dataclass(frozen=True)
class TensorFile:
    """One kind of such file. It loads torch only if its `framework` is "pt"."""

    framework: str
    version: int
    text_key: str
    as_bytes: Callable[[Any], Any]

    def metadata(self, text: str, tensors: dict[str, Any]) -> dict[str, str]:
        checksum = self._checksum(text, tensors)
        return {"format": str(self.version), self.text_key: text, "sha256": checksum}

    def read(self, path: Path, damaged: InputError) -> tuple[str, dict[str, Any]]:
        try:
            with safe_open(path, self.framework) as file:
                notes = file.metadata()
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            version, text, checksum = int(notes["format"]), notes[self.text_key], notes["sha256"]
        except (SafetensorError, KeyError, TypeError, ValueError):
            raise damaged from None
        check_format(version, self.version, path)
        if checksum != self._checksum(text, tensors):
            raise damaged
        return text, tensors

    def _checksum(self, text: str, tensors: dict[str, Any]) -> str:
        """safetensors notices a cut-off file, but not a changed byte."""
        digest = hashlib.sha256(text.encode())
        for name in sorted(tensors):
            digest.update(self.as_bytes(tensors[name]))
        return digest.hexdigest()
