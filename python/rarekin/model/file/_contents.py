"""What a model file holds, and reading and writing one."""

import json
import os
from pathlib import Path

from rarekin.model._schema import from_tree, state, to_tree
from rarekin.model.committee._model import CommitteeModel
from rarekin.model.file._archive import (
    FORMAT_VERSION,
    NewerFormatError,
    read_archive,
    write_archive,
)
from rarekin.model.file._atomic import atomic_path
from rarekin.model.file._migrations import migrate
from rarekin.model.fuzzy._model import FuzzyModel
from rarekin.model.selection._model import SelectionModel


@state
class TrainingFile:
    """What `rarekin fit` knows of its data file, besides the model's columns."""

    bag: str | None
    ids: list[str]
    n_columns: int
    target: str | None


@state
class ModelFile:
    """Answers depend on `model` alone. The rest says where it came from."""

    model: SelectionModel | FuzzyModel | CommitteeModel
    written_by: str
    estimator: str
    # These two are JSON text, so that no key of the user's can be taken for part of the schema.
    parameters: str
    metadata: str
    training_file: TrainingFile | None

    def __post_init__(self) -> None:
        if not isinstance(json.loads(self.parameters), dict):
            raise ValueError("the parameters are no dictionary")
        json.loads(self.metadata)
        if self.model.cutoff and len(self.model.classes) != 2:
            raise ValueError("a threshold needs two classes")


def write_model_file(contents: ModelFile, path: str | os.PathLike[str]) -> None:
    with atomic_path(path) as temporary:
        write_archive(to_tree(contents), temporary)


def read_model_file(path: str | os.PathLike[str], threads: int) -> ModelFile:
    """Read a file of any released version, and build its model."""
    with Path(path).open("rb") as file:
        try:
            contents: ModelFile = from_tree(ModelFile, migrate(*read_archive(file)), "the file")
            contents.model.compile(threads)
            if len(set(contents.model.classes.labels.tolist())) != len(contents.model.classes):
                raise ValueError("its classes are not distinct")
        except NewerFormatError as error:
            raise ValueError(
                f"{path} has format version {error}; this rarekin reads up to {FORMAT_VERSION}. "
                "Upgrade rarekin to open it."
            ) from None
        except MemoryError:
            raise
        # Damage can surface as nearly any exception, from the ZIP reader to the core.
        except Exception as error:
            raise ValueError(
                f"{path} is not a rarekin model file, or is truncated or altered ({error})."
            ) from error
    return contents
