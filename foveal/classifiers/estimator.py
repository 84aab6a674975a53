"""scikit-learn's protocol for classifiers.

Its base classes would do the same, but importing them takes longer than classifying a photo does.
"""

import inspect
from typing import Any, NoReturn, Self

from foveal.hardware.support.errors import FovealError, look_up


class Estimator:
    """The settings are the arguments of ``__init__``, kept as they were given."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **settings: Any) -> Self:
        for name, value in settings.items():
            look_up("setting", name, self.get_params())
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        usual = inspect.signature(type(self)).parameters
        given = (
            f"{k}={v!r}" for k, v in self.get_params().items() if repr(v) != repr(usual[k].default)
        )
        return f"{type(self).__name__}({', '.join(given)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(three_d_array=True, positive_only=True),
        )

    def _refuse_untrained(self) -> NoReturn:
        from sklearn.exceptions import NotFittedError

        class NotTrainedError(FovealError, NotFittedError):
            pass

        raise NotTrainedError(f"this {type(self).__name__} is not trained yet; call fit first")
