"""Prints an installation's public names, or the settings that it loads, as JSON. Its own Python runs this."""

import functools
import importlib
import inspect
import json
import os
import sys
from pathlib import Path

from pydantic import BaseModel, SecretStr


def names(*modules):
    found = {}
    for name in modules:
        try:
            module = importlib.import_module(name)
        except ImportError:
            continue
        exports = {export: getattr(module, export) for export in getattr(module, "__all__", ())}
        found[name] = {"members": {export: _described(value) for export, value in exports.items()}}
    return found


def _is_ours(value):
    return getattr(value, "__module__", "").startswith("sitehub_")


def _described(value):
    if isinstance(value, functools.cached_property):
        return {}
    if not (inspect.isroutine(value) or (inspect.isclass(value) and _is_ours(value))):
        return {}
    found = {"async": inspect.iscoroutinefunction(value), "parameters": _parameters(value)}
    if inspect.isclass(value):
        ours = [base for base in value.__mro__ if _is_ours(base)]
        members = {name for base in ours for name in (*vars(base), *inspect.get_annotations(base))}
        found["members"] = {
            name: _described(getattr(value, name, None))
            for name in members
            if not name.startswith(("_", "model_", "test_"))
        }
        found["bases"] = [base.__name__ for base in value.__mro__ if _is_promised(base)]
        found["abstract"] = sorted(getattr(value, "__abstractmethods__", ()))
    return found


def _is_promised(base):
    core = importlib.import_module("sitehub_core")
    return base.__module__ == "builtins" or getattr(core, base.__name__, None) is base


def _parameters(value):
    if inspect.isclass(value) and issubclass(value, BaseModel):
        fields = value.model_fields.items()
        return {name: {"kind": "KEYWORD_ONLY", "required": field.is_required()} for name, field in fields}
    try:
        parameters = inspect.signature(value).parameters.values()
    except ValueError:  # An exception that keeps the built-in constructor.
        return {}
    return {
        each.name: {
            "kind": each.kind.name,
            "place": place,
            "required": each.default is each.empty and not each.kind.name.startswith("VAR_"),
        }
        for place, each in enumerate(parameters)
    }


def settings(cases):
    """Loads the settings once for each set of environment variables in the file `cases`."""
    from sitehub_gateway.config import load_config

    found, usual = {}, dict(os.environ)
    for case, variables in json.loads(Path(cases).read_text("utf-8")).items():
        os.environ.update(variables)
        try:
            config = load_config(own_tools=True)
        except Exception as error:
            found[case] = {"error": str(error)}
        else:
            models = {"hub": config.hub} | {code: site.settings for code, site in config.sites.items()}
            found[case] = {
                "values": {name: _values(model) for name, model in models.items()},
                "schemas": {name: model.model_json_schema() for name, model in models.items()},
            }
            found[case]["values"]["hub"].pop("sites", None)
        os.environ.clear()
        os.environ.update(usual)
    return found


def _values(value):
    """Only what was set, with secrets in the clear."""
    if isinstance(value, BaseModel):
        return {name: _values(getattr(value, name)) for name in value.model_fields_set}
    if isinstance(value, dict):
        return {name: _values(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return {str(place): _values(item) for place, item in enumerate(value)}
    if isinstance(value, SecretStr):
        value = value.get_secret_value()
    if isinstance(value, str | Path):
        return _portable(str(value))
    return value


def _portable(text):
    """Write the working folder as FOLDER, and paths with slashes, so that any machine gives the same text."""
    return text.replace(os.sep, "/").replace(Path.cwd().as_posix(), "FOLDER")


if __name__ == "__main__":
    print(json.dumps({"names": names, "settings": settings}[sys.argv[1]](*sys.argv[2:]), default=str))
