import random
import shutil
import sqlite3

import pytest

from tests.support.frames import ENGINE, assert_alike, final_estimates, interleaved, life, replayed

LIVES = [life("engine", seed) for seed in range(1, 7)]
EARLY, LATE = interleaved(*(frames[:130] for frames in LIVES)), interleaved(*(frames[130:] for frames in LIVES))


def spoil(path, statement):
    db = sqlite3.connect(path, isolation_level=None)
    db.execute(statement)
    db.close()


def set_aside(gateway):
    return sorted(gateway.path.parent.glob("damaged-*.db"))


@pytest.mark.parametrize("table", ["checkpoints SET state", "journal SET records"])
def test_one_spoilt_row_costs_nothing_that_was_learnt(new_gateway, table):
    gateway = new_gateway(ENGINE)
    gateway.feed(EARLY)
    gateway.crash()
    spoil(gateway.path, f"UPDATE {table} = zeroblob(100) WHERE rowid = 2")
    damaged = gateway.path.read_bytes()
    gateway.start()
    assert [path.read_bytes() for path in set_aside(gateway)] == [damaged]
    gateway.feed(LATE)
    assert_alike(gateway.estimates(), final_estimates(replayed(EARLY + LATE)))
    assert list(gateway.history("engine", "cycle").values()) == [list(range(1, len(own) + 1)) for own in LIVES]


def test_a_bad_sector_anywhere_leaves_a_working_agent_and_most_assets_whole(new_gateway):
    gateway, rng = new_gateway(ENGINE), random.Random(0)
    gateway.feed(EARLY)
    gateway.store.close()
    sound, expected = gateway.path.read_bytes(), final_estimates(replayed(EARLY + LATE[:60]))
    sectors = [*range(0, 20 * 1024, 1536), *rng.sample(range(0, len(sound), 512), 16)]
    whole = 0
    for at in sectors:
        shutil.rmtree(gateway.path.parent)
        gateway.path.parent.mkdir()
        gateway.path.write_bytes(sound[:at] + rng.choice([bytes, rng.randbytes])(512) + sound[at + 512 :])
        gateway.start()
        gateway.feed(LATE[:60], size=20)
        gateway.store.close()
        assert gateway.store.problem is None, at
        estimates = gateway.estimates()
        assert estimates.keys() == expected.keys()
        whole += all(abs(estimates[key]["rul"]["value"] - expected[key]["rul"]["value"]) < 0.2 for key in expected)
    assert whole >= 0.85 * len(sectors)  # the rest are the pages that say where the tables are


def test_damage_found_while_running_is_mended_from_memory(new_gateway):
    gateway = new_gateway(ENGINE)
    gateway.feed(EARLY)
    gateway.store.close()
    db = sqlite3.connect(gateway.path)
    (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'sqlite_sequence'").fetchone()
    db.close()
    with gateway.path.open("r+b") as file:
        file.seek((page - 1) * 1024)
        file.write(bytes(1024))
    gateway.start()
    assert not set_aside(gateway)
    gateway.feed(LATE)
    assert len(set_aside(gateway)) == 1
    gateway.crash()
    gateway.start()
    assert_alike(gateway.estimates(), final_estimates(replayed(EARLY + LATE)))
    assert list(gateway.history("engine", "cycle").values()) == [list(range(1, len(own) + 1)) for own in LIVES]
