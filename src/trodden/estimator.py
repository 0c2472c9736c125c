"""scikit-learn's estimator conventions, without the second that importing it takes."""

import inspect
from typing import Any, Self

from trodden.display import notebook_html
from trodden.errors import TroddenError


class Estimator:
    """`__init__` stores its arguments unchanged, `fit` checks them, and what it learns ends in an underscore."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - self.get_params().keys():
            raise TroddenError(f"{type(self).__name__} has no parameter {', '.join(sorted(unknown))}.")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = (f"{name}={value!r}" for name, value in self.get_params().items() if value != defaults[name].default)
        return f"{type(self).__name__}({', '.join(changed)})"

    def _repr_html_(self) -> str | None:
        return notebook_html(self) if self.__sklearn_is_fitted__() else None

    def __sklearn_tags__(self) -> Any:
        from sklearn.base import BaseEstimator

        return BaseEstimator().__sklearn_tags__()

    def __sklearn_is_fitted__(self) -> bool:
        return any(name.endswith("_") for name in vars(self))

    def require_fit(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise TroddenError(f"This {type(self).__name__} is not fitted yet. Call fit(sessions) first.")
