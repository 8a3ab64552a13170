import numpy as np
import pytest

from wearwatch.errors import WearwatchError
from wearwatch.tools.waveform_files import is_waveform_recording, read_waveforms


def test_a_folder_is_timed_by_file_number_whatever_its_separator_or_clock(tmp_path):
    (tmp_path / "acc_00001.csv").write_text("9,39,39,1.9e+05,0.5,-0.25\n9,39,39,65703,1,2\n")
    (tmp_path / "acc_00003.csv").write_bytes(b"3;0;0;1;3;4\r\n3;0;0;2;5;6\r\n")
    (tmp_path / "temp_00001.csv").write_text("9,39,39,1,70\n")
    assert is_waveform_recording(tmp_path)
    found = [(frame["ts"], frame["x"].tolist(), frame["y"].tolist()) for frame in read_waveforms(tmp_path)]
    assert found == [(0, [0.5, 1], [-0.25, 2]), (20, [3, 5], [4, 6])]


@pytest.mark.parametrize("text", ["", "1,2,3\n", "1,2,3,4,five,6\n"])
def test_a_bad_snapshot_is_named(tmp_path, text):
    (tmp_path / "acc_00007.csv").write_text(text)
    with pytest.raises(WearwatchError, match="acc_00007"):
        list(read_waveforms(tmp_path))


@pytest.mark.parametrize("accel", [np.array([[[500]], [[-2000]]]), np.array([[[0.5]], [[-2.0]]])])
def test_an_archive_is_read_in_g_and_in_order_of_time(tmp_path, accel):
    np.savez(tmp_path / "life.npz", accel=accel, t_s=[10, 0], sample_rate=1000, speed=[1500, 900])
    found = [frame | {"x": frame["x"].tolist()} for frame in read_waveforms(tmp_path / "life.npz")]
    assert found == [
        {"ts": 0, "x": [-2], "sample_rate": 1000, "speed": 900},
        {"ts": 10, "x": [0.5], "sample_rate": 1000, "speed": 1500},
    ]


@pytest.mark.parametrize(
    "arrays",
    [
        {"t_s": [0]},
        {"accel": np.zeros((1, 9)), "t_s": [0]},
        {"accel": np.zeros((1, 4, 9)), "t_s": [0]},
        {"accel": np.zeros((1, 1, 9)), "t_s": [0, 1]},
        {"accel": np.zeros((1, 1, 9)), "t_s": [np.nan]},
        {"accel": np.array([[[{}]]]), "t_s": [0]},
    ],
)
def test_an_archive_of_another_layout_is_refused(tmp_path, arrays):
    np.savez(tmp_path / "life.npz", **arrays)
    with pytest.raises(WearwatchError, match=r"life\.npz"):
        list(read_waveforms(tmp_path / "life.npz"))


def test_pronostias_own_files_equal_the_archive(shared_data):
    folder = shared_data / "bearings"
    original = next(read_waveforms(folder / "original-format" / "Bearing1_2"))
    packed = next(read_waveforms(folder / "pronostia" / "Bearing1_2.npz"))
    np.testing.assert_allclose([original["x"], original["y"]], [packed["x"], packed["y"]], atol=1e-6)
