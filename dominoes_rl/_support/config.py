"""Reading TOML configs into pydantic models, with one short message for the first mistake."""

import re
from pathlib import Path
from typing import Annotated, Any, TypeVar

import pydantic

from dominoes_rl._support.checks import InputError, UnknownKeyError, brief, suggest
from dominoes_rl._support.files import MEGABYTE, read_text

Model = TypeVar("Model", bound=pydantic.BaseModel)


class Section(pydantic.BaseModel):
    """A table of a config. It refuses unknown keys."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if isinstance(values, dict):
            for key in values:
                if key not in cls.model_fields:
                    fix = _where_to_put(key, cls) or suggest(key, cls.model_fields)
                    raise UnknownKeyError(f"unknown key {brief(key)}; {fix}", key=key)
        return values


def _where_to_put(key: str, model: type[pydantic.BaseModel]) -> str | None:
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


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise InputError("this takes a number, not true or false")
    return value


# Pydantic's plain types would read true as 1, and its strict ones refuse 1e6 for a count.
Integer = Annotated[int, pydantic.BeforeValidator(_not_a_flag)]
Number = Annotated[float, pydantic.BeforeValidator(_not_a_flag)]
Seed = Annotated[Integer, pydantic.Field(ge=0, lt=2**63)]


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
        if isinstance(cause, UnknownKeyError) and keys and (home := _where_to_put(str(at_fault), model)):
            message = f"unknown key {brief(at_fault)}; {home}"
        if error["type"] == "missing":
            message = "this key is required"
        place = _place(source, [*filter(None, [at_fault]), *reversed(keys)]) if source else ""
        setting = f"{'.'.join(keys)}: " if keys else ""
        raise InputError(f"{place}{setting}{message}") from None


def _place(source: str | Path, keys: list[str]) -> str:
    lines = read_text(source, MEGABYTE).splitlines()
    for key in keys:
        for number, line in enumerate(lines, 1):
            if re.search(rf"(^|[\s{{,.\[\"']){re.escape(key)}[\"']?\s*[=\].]", line.partition("#")[0]):
                return f"{source}, line {number}: "
    return f"{source}: "
