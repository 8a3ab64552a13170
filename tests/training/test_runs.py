import numpy as np
import pytest
import torch
from pydantic import BaseModel

from wearwatch.errors import WearwatchError
from wearwatch_training import runs
from wearwatch_training.progress import progress


class Record(BaseModel):
    kind: str


def test_a_run_comes_back_as_it_was_saved(tmp_path):
    saved, loaded = torch.nn.Linear(2, 3), torch.nn.Linear(2, 3)
    runs.save_weights(tmp_path, saved)
    runs.save_record(tmp_path, Record(kind="rul"))
    runs.load_weights(tmp_path, loaded)
    assert torch.equal(saved.weight, loaded.weight)
    assert runs.load_record(tmp_path, Record) == Record(kind="rul")


def test_an_unfinished_or_damaged_record_is_named(tmp_path):
    with pytest.raises(WearwatchError, match="that finished"):
        runs.load_record(tmp_path, Record)
    (tmp_path / runs.RECORD).write_text('{"kind": ')
    with pytest.raises(WearwatchError, match="is damaged"):
        runs.load_record(tmp_path, Record)


@pytest.mark.parametrize("weight", [np.array([{}], object), np.zeros((5, 5)), np.array(["a"])])
def test_pickled_or_misshapen_weights_are_refused(tmp_path, weight):
    np.savez(tmp_path / runs.WEIGHTS, weight=weight)
    with pytest.raises(WearwatchError, match="missing or damaged"):
        runs.load_weights(tmp_path, torch.nn.Linear(2, 3, bias=False))


def test_progress_in_a_log_is_ten_lines_on_stderr(capsys):
    with progress("Fitting", 1000) as advance:
        for _ in range(1000):
            advance()
    out, err = capsys.readouterr()
    assert (out, len(err.splitlines())) == ("", 10)
    assert err.splitlines()[-1].startswith("Fitting: 100%")
