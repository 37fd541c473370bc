"""What the two estimators share: the verbs, and scikit-learn's conventions."""

import copy
import warnings
from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import DataConversionWarning, NotFittedError

from suffice.arrays import Array
from suffice.data.adapters import as_table
from suffice.data.batches import Batch, is_one_batch
from suffice.data.columns import cells_of
from suffice.data.schema import Schema
from suffice.data.source import Source
from suffice.data.table import Table
from suffice.errors import DataError
from suffice.models.description import describe
from suffice.models.mutable import Mutable
from suffice.models.supervised import Supervised

Fitted = TypeVar("Fitted", bound=Supervised[Any])


class Estimator(BaseEstimator, Mutable[Fitted]):
    """A model that predicts one column, in scikit-learn's conventions.

    `X` is an array, a sparse matrix, a dataframe of any library, or a path or glob. `y` and
    `sample_weight` are values, or the names of columns of `X`.
    """

    _model_type: ClassVar[Any]
    _settings_type: ClassVar[Any]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Start from the prior. Weight 2 is the row twice; weight 0 is no row."""
        source = self._source(X, y, sample_weight)
        return self._change(lambda: self.unfitted_model().learned(source).noted())

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows. New classes, levels and words are welcome."""
        return self._learn(self._source(X, y, sample_weight))

    def forget(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Become the model that never saw these rows, or refuse if that cannot be worked out."""
        return self._forget(self._source(X, y, sample_weight))

    def _target_values(self, X: Any, y: Any) -> Any:
        """For scikit-learn's metrics, which know nothing of a target given by name."""
        if not isinstance(y, str):
            return y
        targets = (batch.target for batch in Source(X, y, schema=Schema((), ())).batches())
        return [cell for one in targets if one for cell in cells_of(one.column(one.names[0]))]

    @classmethod
    def from_model(cls, model: Fitted) -> Self:
        """The estimator around a model from `suffice.models`."""
        return cls(**copy.deepcopy(vars(model.settings)))._holding(model)

    @property
    def model_(self) -> Fitted:
        """The immutable model underneath."""
        try:
            return self._model
        except AttributeError:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet.") from None

    @property
    def n_features_in_(self) -> int:
        return len(self.model_.summary.schema.names)

    @property
    def feature_names_in_(self) -> Array:
        schema = self.model_.summary.schema
        if not schema.named:
            raise AttributeError("The model was fitted on columns without names.")
        return np.array(schema.names, dtype=object)

    @property
    def notes_(self) -> list[str]:
        """What was skipped or left out, and why."""
        skipped = self.model_.summary.skipped
        counted = [f"Rows skipped because the target is blank: {skipped:,}."] if skipped else []
        return counted + self.model_.notes()

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**options)
        description = describe(self.model_)
        return {"text/plain": description.text(), "text/html": description.html()}

    def __str__(self) -> str:
        return describe(self.model_).text() if self.__sklearn_is_fitted__() else repr(self)

    def _answers(self, X: Any, answer: Callable[[Table], Array]) -> Array:
        """The answer for each batch of `X`, joined."""
        if is_one_batch(X):
            schema = self.model_.inputs
            return answer(schema.match(as_table(X, schema.wants)))
        return self._labelled_answers(X, None, lambda batch: answer(batch.table))

    def _labelled_answers(self, X: Any, y: Any, answer: Callable[[Batch], Array]) -> Array:
        answers = list(self.model_.mapped(Source(X, y), answer))
        return answers[0] if len(answers) == 1 else np.concatenate(answers)

    def _holding(self, model: Fitted) -> Self:
        if model.stored is None:
            vars(self).pop("_model", None)
        else:
            self._model = model
        return self

    def unfitted_model(self) -> Fitted:
        """The model that these parameters describe, before any rows."""
        return self._model_type(self._settings())

    def _settings(self) -> Any:
        kind = self._settings_type
        return kind(*[getattr(self, name) for name in kind.__match_args__])

    def _current(self) -> Fitted:
        """The fitted model, provided that the parameters are still those it was fitted with."""
        if self._settings() != self.model_.settings:
            raise DataError("The parameters have changed since the model was fitted. Fit it anew.")
        return self.model_

    def _so_far(self) -> Fitted:
        return self._current() if self.__sklearn_is_fitted__() else self.unfitted_model()

    def _source(self, X: Any, y: Any, sample_weight: Any) -> Source:
        if y is None:
            raise DataError("The model requires y to be passed, but the target y is None.")
        if isinstance(y, np.ndarray) and y.shape[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        return Source(X, y, sample_weight)
