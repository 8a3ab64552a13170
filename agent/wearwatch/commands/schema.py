"""`wearwatch schema`: print a JSON Schema."""

import argparse
import json
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from wearwatch.config import Config
from wearwatch.schemas import MESSAGES

MODELS: dict[str, Any] = {"config": Config, **MESSAGES}


def json_schema(name: str) -> dict[str, Any]:
    return {"$schema": GenerateJsonSchema.schema_dialect, **TypeAdapter(MODELS[name]).json_schema()}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=MODELS)


def main(args: argparse.Namespace) -> int:
    print(json.dumps(json_schema(args.name), indent=2))
    return 0
