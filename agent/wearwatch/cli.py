"""The `wearwatch` command. Only the chosen subcommand's module is imported."""

import argparse
import gc
import importlib
import os
import sys
from collections.abc import Sequence

from wearwatch import __version__

# name: (module, the extra that it needs, help)
COMMANDS = {
    "demo": ("wearwatch.commands.demo", "tools", "watch a simulated fleet wear out; needs no set-up"),
    "init": ("wearwatch.commands.init", "", "write a commented configuration file"),
    "check": ("wearwatch.commands.check", "", "check the configuration, the models and the broker"),
    "run": ("wearwatch.commands.run", "", "run the agent"),
    "replay": ("wearwatch.commands.replay", "tools", "run a recording or a table through the engine, with no broker"),
    "simulate": ("wearwatch.commands.simulate", "tools", "publish synthetic or recorded telemetry"),
    "watch": ("wearwatch.commands.watch", "tools", "show the fleet live, worst first"),
    "ack": ("wearwatch.commands.operate", "", "acknowledge an asset's alarms"),
    "shelve": ("wearwatch.commands.operate", "", "shelve an asset's alarms for a time"),
    "unshelve": ("wearwatch.commands.operate", "", "take an asset's alarms off the shelf"),
    "reset": ("wearwatch.commands.operate", "", "close an asset's life after maintenance, and begin a new one"),
    "reload": ("wearwatch.commands.operate", "", "have the agent read its configuration and models again"),
    "history": ("wearwatch.commands.history", "", "write the stored readings as a table that `train` reads"),
    "train": ("wearwatch_training.commands.train", "train", "train a model on run-to-failure data"),
    "export": ("wearwatch_export.command", "train", "turn a training run into a checked bundle"),
    "evaluate": ("wearwatch_training.commands.evaluate", "tools", "score a bundle on held-out units"),
    "tune": ("wearwatch.commands.tune", "tools", "choose a temperature monitor's learner settings from a recording"),
    "schema": ("wearwatch.commands.schema", "", "print the JSON Schema of the configuration or of a message"),
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(prog="wearwatch", description="Remaining life and alarms from sensor data.")
    parser.add_argument("--version", action="version", version=f"wearwatch {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, _, summary) in COMMANDS.items():
        commands.add_parser(name, help=summary, add_help=False)
    name = parser.parse_args(argv[:1] or ["--help"]).command
    module_name, extra, summary = COMMANDS[name]
    if name != "train":
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are small, and idle workers spin
        gc.set_threshold(20_000, 20, 20)  # a batch makes thousands of objects that die with it

    from wearwatch.errors import WearwatchError

    try:
        module = importlib.import_module(module_name)
        own = argparse.ArgumentParser(prog=f"wearwatch {name}", description=summary[0].upper() + summary[1:] + ".")
        own.set_defaults(command=name)
        module.add_arguments(own)
        code: int = module.main(own.parse_args(argv[1:]))
        sys.stdout.flush()
        return code
    except ModuleNotFoundError as error:
        if not extra:
            raise
        problem = f"{error.name} is not installed. In the wearwatch source folder, run: pip install '.[{extra}]'"
    except WearwatchError as error:
        problem = str(error)
    except BrokenPipeError:  # such as `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except KeyboardInterrupt:
        return 130
    plain = "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in problem)
    print(f"wearwatch {name}: {plain}", file=sys.stderr)
    return 1
