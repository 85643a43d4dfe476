"""YAML and XML, refused before a small file can fill the memory."""

import io
from typing import Any
from xml.etree.ElementTree import Element

import yaml
from defusedxml import DefusedXmlException, ElementTree

from phenolens.errors import InputError, LimitError

MAX_DEPTH = 64
MAX_ALIASES = 16  # each can double a document


def parse_yaml(content: bytes, name: str) -> Any:
    """Read YAML or JSON that messages will call `name`."""
    depth = aliases = 0
    try:
        for event in yaml.parse(content, yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            aliases += isinstance(event, yaml.AliasEvent)
            if depth > MAX_DEPTH or aliases > MAX_ALIASES:
                raise LimitError(
                    f"{name}: it has over {MAX_DEPTH} levels or {MAX_ALIASES} aliases. Simplify it."
                )
        return yaml.safe_load(content)
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(f"{name}: cannot read this as YAML ({error}).") from None


def parse_xml(content: bytes) -> Element:
    """Give the root of a document."""
    depth = 0
    try:
        for event, element in ElementTree.iterparse(io.BytesIO(content), ("start", "end")):
            depth += 1 if event == "start" else -1
            if depth > MAX_DEPTH:
                raise LimitError(f"the XML is nested over {MAX_DEPTH} deep. Export it again.")
            root = element  # which ends last
    except DefusedXmlException as error:
        raise LimitError("XML entities are not allowed. Export it without.") from error
    return root
