"""An encoder, a network and a read-out, joined as scikit-learn classifiers."""
