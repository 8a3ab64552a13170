import json
import random
import zipfile

import pytest

from wearwatch.bundle import MAX_BYTES, SHIPPED, load_bundle
from wearwatch.errors import WearwatchError

TURBOFAN = SHIPPED / "turbofan.bundle"


def repacked(path, change):
    with zipfile.ZipFile(TURBOFAN) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        files = {name: source.read(name) for name in source.namelist()}
        change(files)
        for name, content in files.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("name", sorted(path.stem for path in SHIPPED.glob("*.bundle")))
def test_a_shipped_bundle_credits_its_data_and_survives_a_save(name, tmp_path):
    bundle = load_bundle(name)
    assert bundle.manifest.name == name
    assert "NASA" in bundle.manifest.credit or "FEMTO" in bundle.manifest.credit
    bundle.save(tmp_path / "copy.bundle")
    assert load_bundle(tmp_path / "copy.bundle") == bundle


def test_damage_anywhere_is_refused_or_harmless(tmp_path):
    whole, rng, path = TURBOFAN.read_bytes(), random.Random(0), tmp_path / "damaged.bundle"
    refused, digest = 0, load_bundle(TURBOFAN).digest
    for at in [*rng.sample(range(len(whole)), 10), *range(0, 40, 2), *range(len(whole) - 140, len(whole), 3)]:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x5A]) + whole[at + 1 :])
        try:
            assert load_bundle(path).digest == digest
        except WearwatchError as error:
            refused += "damaged.bundle" in str(error)
    assert refused >= 10


def test_a_changed_graph_fails_its_checksum(tmp_path):
    def change(files):
        files.update({name: content + b"\0" for name, content in files.items() if name.endswith(".onnx")})

    with pytest.raises(WearwatchError, match="checksum"):
        load_bundle(repacked(tmp_path / "changed.bundle", change))


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    path = repacked(
        tmp_path / "later.bundle", lambda files: files.update({"manifest.json": json.dumps({"format": 99})})
    )
    with pytest.raises(WearwatchError, match="upgrade"):
        load_bundle(path)


def test_a_bundle_that_unpacks_too_large_is_refused(tmp_path):
    path = repacked(tmp_path / "large.bundle", lambda files: files.update(padding=bytes(MAX_BYTES)))
    with pytest.raises(WearwatchError, match="limit"):
        load_bundle(path)


def test_the_wrong_name_or_kind_says_what_there_is():
    with pytest.raises(WearwatchError, match="pronostia, turbofan"):
        load_bundle("turbo")
    with pytest.raises(WearwatchError, match="a rul model, but a bearing model is needed"):
        load_bundle("turbofan", "bearing")
