"""Reading TOML configs into pydantic models, with one short message for the first mistake."""

import re
from pathlib import Path
from typing import Annotated, Any, TypeVar

import pydantic

from dominoes_rl._support.checks import InputError, UnknownKeyError, brief, suggest
from dominoes_rl._support.files import MEGABYTE, read_text

Model = TypeVar("Model", bound=pydantic.BaseModel)


class Section(pydantic.BaseModel):
    """A table of a config. It refuses unknown keys, and takes 1e6 for a count."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        for key, value in values.items() if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                fix = _home_of(key, cls) or suggest(key, cls.model_fields)
                raise UnknownKeyError(f"unknown key {brief(key)}; {fix}", key=key)
            kind = str(cls.model_fields[key].annotation)
            if isinstance(value, bool) and "bool" not in kind:
                raise InputError(f"{key} can't be true or false", key=key)
            if re.search(r"\b(int|float)\b", kind) and "bool" not in kind and _holds_flag(value):
                raise InputError(f"{key} takes numbers, not true or false", key=key)
        return values


def _holds_flag(value: Any) -> bool:
    """Pydantic would read true as 1, at any depth."""
    if isinstance(value, dict):
        value = list(value.values())
    return isinstance(value, bool) or (isinstance(value, list | tuple) and any(map(_holds_flag, value)))


def _home_of(key: str, model: type[pydantic.BaseModel]) -> str | None:
    """Where a key belongs, if the model or one of its tables has it."""
    if key in model.model_fields:
        return "put it above the first [table]"
    for name, field in model.model_fields.items():
        table = field.annotation
        if key in getattr(table, "model_fields", getattr(table, "__dataclass_fields__", ())):
            return f"put it under [{name}]"
    return None


# Put before a Literal, so that "Match" reads as "match".
AnyCase = pydantic.BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Seed = Annotated[int, pydantic.Field(ge=0, lt=2**63)]


def validate(model: type[Model], values: dict[str, Any], source: str | Path | None = None) -> Model:
    """Build a model. An error names the key and, if the values came from the file `source`, its line."""
    try:
        return model.model_validate(values)
    except pydantic.ValidationError as failure:
        error = failure.errors()[0]
        cause = error.get("ctx", {}).get("error")
        keys = [str(part) for part in error["loc"] if isinstance(part, str)]
        message = str(cause) if cause else f"{error['msg'].lower()}, not {brief(error['input'])}"
        at_fault = cause.key if isinstance(cause, InputError) else None
        # TOML files every key below a [table] under it, so a setting added at the end lands in the last one.
        if isinstance(cause, UnknownKeyError) and keys and (home := _home_of(str(at_fault), model)):
            message = f"unknown key {brief(at_fault)}; {home}"
        if error["type"] == "missing":
            message = "this key is required"
        place = _place(source, [*filter(None, [at_fault]), *reversed(keys)]) if source else ""
        raise InputError(f"{place}{'.'.join(keys) + ': ' if keys else ''}{message}") from None


def _place(source: str | Path, keys: list[str]) -> str:
    lines = read_text(source, MEGABYTE).split("\n")
    for key in keys:
        for number, line in enumerate(lines, 1):
            if re.search(rf"(^|[\s{{,.\[\"']){re.escape(key)}[\"']?\s*[=\].]", line.partition("#")[0]):
                return f"{source}, line {number}: "
    return f"{source}: "
