"""Print the tables of docs/performance.md."""

import argparse

from benchmarks.agent import commands, service
from benchmarks.agent.loads import LOADS

PARTS = {
    part.__name__: part
    for part in (
        service.peers,
        service.fleets,
        service.latency,
        service.footprint,
        service.disk,
        commands.backlog,
        commands.commands,
    )
}


def cell(value):
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.agent", description=__doc__)
    parser.add_argument("--part", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--load", nargs="+", choices=LOADS, default=list(LOADS))
    parser.add_argument("--scale", type=float, default=1.0, help="send this share of the usual frames")
    args = parser.parse_args()
    for name in args.part:
        print(f"\n{PARTS[name].__doc__}:\n")
        for index, row in enumerate(PARTS[name]([LOADS[load] for load in args.load], args.scale)):
            print(f"| {' | '.join(map(cell, row))} |" + f"\n|{'---|' * len(row)}" * (index == 0), flush=True)


main()
