"""An error with a file of its own, so that scikit-learn is imported only when it is raised."""

from sklearn.exceptions import NotFittedError

from foveal.hardware.support.errors import FovealError


class NotTrainedError(FovealError, NotFittedError):
    """A model was used before `fit`."""
