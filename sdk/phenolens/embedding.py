"""The result of `embed`."""

from functools import partial
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, GetPydanticSchema
from pydantic_core import core_schema

from phenolens.results import Record, Result

_NUMBERS = core_schema.list_schema(core_schema.float_schema())

# Short enough to travel in a result's JSON, unlike a `Binary`.
Vector = Annotated[
    NDArray[np.float32],
    GetPydanticSchema(
        lambda _type, _handler: core_schema.no_info_after_validator_function(
            partial(np.array, dtype=np.float32),
            _NUMBERS,
            serialization=core_schema.plain_serializer_function_ser_schema(
                lambda vector: vector.tolist(), return_schema=_NUMBERS
            ),
        )
    ),
    Field(repr=False),
]


class Phenotype(Record):
    """A specimen's place in a model's phenotype space. A pretrained model gives no label."""

    label: str | None
    """The likeliest of the labels that the model learnt."""
    confidence: float | None
    """The classifier's share for that label, from 0 to 1."""
    vector: Vector
    """Compare vectors by Euclidean distance, and only those of one version of one model."""


class Embedding(Phenotype, Result):
    """The phenotype of the specimen in a photo."""
