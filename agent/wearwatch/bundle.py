"""The model file: a zip of ONNX graphs and a manifest that describes and checksums them."""

import hashlib
import io
import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json

from wearwatch.errors import WearwatchError, explain, quote
from wearwatch.sections import Name, Section, is_shipped_name

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

FORMAT = 1
SHIPPED = Path(__file__).parent / "models"
MAX_BYTES = 64 * 2**20  # packed or unpacked; far above the shipped bundles, and still safe on a 512 MB gateway
_MANIFEST = "manifest.json"

Kind = Literal["rul", "bearing"]
Spec = TypeVar("Spec", bound=BaseModel)


class Manifest(Section):
    format: int = FORMAT
    kind: Kind
    name: Name
    credit: str = Field(description="Whose data the model was trained on.")
    spec: dict[str, Any] = Field(description="Fields, feature settings and calibration, in the kind's own model.")
    metrics: dict[str, Any] = Field(description="Validation figures, for people; the agent does not read them.")
    sha256: dict[str, str] = Field(description="The checksum of each other file.")


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    files: Mapping[str, bytes]

    @classmethod
    def create(
        cls, kind: Kind, name: str, spec: BaseModel, files: Mapping[str, bytes], credit: str, metrics: dict[str, Any]
    ) -> "Bundle":
        sha256 = {file: hashlib.sha256(content).hexdigest() for file, content in sorted(files.items())}
        try:
            manifest = Manifest(
                kind=kind, name=name, credit=credit, spec=spec.model_dump(mode="json"), metrics=metrics, sha256=sha256
            )
        except ValidationError as error:
            raise WearwatchError(f"cannot make the bundle: {explain(error)}") from None
        return cls(manifest, dict(files))

    @cached_property
    def digest(self) -> str:
        """Identifies what the model computes: its graphs and its spec."""
        return hashlib.sha256(self.manifest.model_dump_json(include={"spec", "sha256"}).encode()).hexdigest()

    @cached_property
    def label(self) -> str:
        return f"{self.manifest.name}@{self.digest[:6]}"

    def spec(self, model: type[Spec]) -> Spec:
        try:
            return model.model_validate(self.manifest.spec)
        except ValidationError as error:
            raise WearwatchError(f"model {self.label} has a bad manifest: {explain(error)}") from None

    def session(self, file: str) -> "InferenceSession":
        if file not in self.files:
            raise WearwatchError(f"model {self.label} lacks the graph {quote(file)}; export it again")
        try:
            return open_graph(self.files[file])
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise WearwatchError(f"model {self.label}: onnxruntime cannot load {quote(file)}: {error}") from None

    def save(self, path: Path) -> None:
        """Write the file in one step, so that an agent that reloads meanwhile never sees half of it."""
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, content in {_MANIFEST: self.manifest.model_dump_json().encode(), **self.files}.items():
                # A ZipInfo has a fixed date, so equal models give equal files.
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name}.partial")
        partial.write_bytes(packed.getvalue())
        partial.replace(path)


def open_graph(graph: bytes) -> "InferenceSession":
    """Open an ONNX graph as the agent runs it: one thread, since idle workers spin, and no telemetry."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, at import
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # an arena would keep the largest batch's memory for good
    options.enable_mem_pattern = False  # it would cache a plan for every batch shape ever seen
    # The higher levels take more memory, and make these graphs no faster.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def load_bundle(model: str | Path, kind: Kind | None = None) -> Bundle:
    """Read and check a bundle, given a shipped model's name or a path."""
    path = Path(model)
    if isinstance(model, str) and is_shipped_name(model):
        path = SHIPPED / f"{model}.bundle"
        if not path.exists():
            names = ", ".join(sorted(shipped.stem for shipped in SHIPPED.glob("*.bundle")))
            raise WearwatchError(f'no shipped model is named "{model}"; choose from {names}, or give a .bundle path')
    try:
        bundle = _unpack(path)
    except OSError as error:
        raise WearwatchError(f"{path}: cannot read the model: {error.strerror or error}") from None
    except ValidationError as error:
        raise WearwatchError(f"{path}: bad manifest: {explain(error)}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError) as error:
        raise WearwatchError(f"{path}: damaged, or not a bundle ({error}); copy or export it again") from None
    if kind and bundle.manifest.kind != kind:
        raise WearwatchError(f"{path} is a {bundle.manifest.kind} model, but a {kind} model is needed")
    return bundle


def _unpack(path: Path) -> Bundle:
    too_large = WearwatchError(f"{path}: larger than a bundle's limit of {MAX_BYTES // 2**20} MB")
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    with zipfile.ZipFile(path) as archive:
        entries = archive.infolist()
        if sum(entry.file_size for entry in entries) > MAX_BYTES:
            raise too_large
        if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
            raise ValueError("unknown compression")

        def read(name: str) -> bytes:
            with archive.open(name) as member:
                return member.read(MAX_BYTES)  # a size stops a header that lies from unpacking more

        raw = from_json(read(_MANIFEST))
        if isinstance(raw, dict) and raw.get("format") != FORMAT:
            raise WearwatchError(
                f"{path}: bundle format {quote(raw.get('format'))}, but this release reads {FORMAT}; upgrade wearwatch"
            )
        manifest = Manifest.model_validate(raw)
        files = {name: read(name) for name in manifest.sha256}
    for name, content in files.items():
        if hashlib.sha256(content).hexdigest() != manifest.sha256[name]:
            raise ValueError(f"{quote(name)} fails its checksum")
    return Bundle(manifest, files)
